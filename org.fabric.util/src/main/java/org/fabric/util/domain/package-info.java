/**
 * The provider, fabric and domain that providers share. A provider extends
 * {@link org.fabric.util.domain.ToolkitProvider}. For providers' use.
 */
@Export
@Version("1.0.0")
@NullMarked
package org.fabric.util.domain;

import org.jspecify.annotations.NullMarked;
import org.osgi.annotation.bundle.Export;
import org.osgi.annotation.versioning.Version;
