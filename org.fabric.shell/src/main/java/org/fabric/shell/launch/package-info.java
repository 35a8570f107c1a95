/** The entry point of this project's own distribution. In any other framework it does nothing. */
@NullMarked
package org.fabric.shell.launch;

import org.jspecify.annotations.NullMarked;
