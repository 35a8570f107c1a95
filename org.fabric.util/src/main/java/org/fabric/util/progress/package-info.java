/** A domain's lock, its progress loop, its clock, and sleeping waits. For providers' use. */
@Export
@Version("1.0.0")
@NullMarked
package org.fabric.util.progress;

import org.jspecify.annotations.NullMarked;
import org.osgi.annotation.bundle.Export;
import org.osgi.annotation.versioning.Version;
