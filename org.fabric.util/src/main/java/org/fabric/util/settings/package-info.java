/** The settings that every provider built on the toolkit obeys. For providers' use. */
@Export
@Version("1.0.0")
@NullMarked
package org.fabric.util.settings;

import org.jspecify.annotations.NullMarked;
import org.osgi.annotation.bundle.Export;
import org.osgi.annotation.versioning.Version;
