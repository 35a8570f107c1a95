/** The tools that only ask and print: {@code fi_info}, {@code getinfo} and {@code fi_strerror}. */
@NullMarked
package org.fabric.shell.info;

import org.jspecify.annotations.NullMarked;
