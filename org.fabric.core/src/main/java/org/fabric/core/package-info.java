/**
 * The {@link org.fabric.api.FabricRegistry}. Nothing here is exported: applications reach it as an OSGi service, or by
 * {@link org.fabric.api.FabricRegistry#load()}.
 */
@NullMarked
package org.fabric.core;

import org.jspecify.annotations.NullMarked;
