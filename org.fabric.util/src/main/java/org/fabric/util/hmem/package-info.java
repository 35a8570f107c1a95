/**
 * Device memory, such as a GPU's: its allocations, and the copies by which its bytes reach the host or another process.
 * The processor never touches it. Internal: it serves this project's providers, and may change.
 */
@Export(attribute = "x-internal:=true")
@Version("1.0.0")
@NullMarked
package org.fabric.util.hmem;

import org.jspecify.annotations.NullMarked;
import org.osgi.annotation.bundle.Export;
import org.osgi.annotation.versioning.Version;
