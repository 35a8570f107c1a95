/** Completion queues and counters. Internal: providers reach them through their endpoint's host. */
@Export(attribute = "x-internal:=true")
@Version("1.0.0")
@NullMarked
package org.fabric.util.queue;

import org.jspecify.annotations.NullMarked;
import org.osgi.annotation.bundle.Export;
import org.osgi.annotation.versioning.Version;
