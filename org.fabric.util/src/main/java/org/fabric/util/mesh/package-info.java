/**
 * Reliable unconnected endpoints made from connections, by libfabric's rules for tcp and rxm. Internal: it may change.
 */
@Export(attribute = "x-internal:=true")
@Version("1.0.0")
@NullMarked
package org.fabric.util.mesh;

import org.jspecify.annotations.NullMarked;
import org.osgi.annotation.bundle.Export;
import org.osgi.annotation.versioning.Version;
