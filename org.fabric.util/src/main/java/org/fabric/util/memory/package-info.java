/** Buffers, the ranges that operations move, registered regions, and the arithmetic of atomics. For providers' use. */
@Export
@Version("1.0.0")
@NullMarked
package org.fabric.util.memory;

import org.jspecify.annotations.NullMarked;
import org.osgi.annotation.bundle.Export;
import org.osgi.annotation.versioning.Version;
