/**
 * Parts that the protocols of several providers are made of. Internal: it serves this project's providers, and may
 * change.
 */
@Export(attribute = "x-internal:=true")
@Version("1.0.0")
@NullMarked
package org.fabric.util.transfer;

import org.jspecify.annotations.NullMarked;
import org.osgi.annotation.bundle.Export;
import org.osgi.annotation.versioning.Version;
