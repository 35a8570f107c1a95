/** The provider for AWS's Elastic Fabric Adapter: its component, offers and settings. */
@NullMarked
package org.fabric.prov.efa;

import org.jspecify.annotations.NullMarked;
