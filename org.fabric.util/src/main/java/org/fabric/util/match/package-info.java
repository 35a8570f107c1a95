/** Matching of messages to receives by tag and source. Internal: providers reach it through their endpoint's host. */
@Export(attribute = "x-internal:=true")
@Version("1.0.0")
@NullMarked
package org.fabric.util.match;

import org.jspecify.annotations.NullMarked;
import org.osgi.annotation.bundle.Export;
import org.osgi.annotation.versioning.Version;
