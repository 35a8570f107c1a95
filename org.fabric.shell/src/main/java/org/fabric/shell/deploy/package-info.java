/** The distribution's {@code deploy/} folder: its bundles and configuration, and the order in which they take effect. */
@NullMarked
package org.fabric.shell.deploy;

import org.jspecify.annotations.NullMarked;
