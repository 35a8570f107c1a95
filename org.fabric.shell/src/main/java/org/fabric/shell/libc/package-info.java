/** The few C functions that the tools need. */
@NullMarked
package org.fabric.shell.libc;

import org.jspecify.annotations.NullMarked;
