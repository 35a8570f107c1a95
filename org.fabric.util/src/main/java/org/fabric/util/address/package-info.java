/** Address vectors. Internal: providers see peers as the sources of their endpoint's host. */
@Export(attribute = "x-internal:=true")
@Version("1.0.0")
@NullMarked
package org.fabric.util.address;

import org.jspecify.annotations.NullMarked;
import org.osgi.annotation.bundle.Export;
import org.osgi.annotation.versioning.Version;
