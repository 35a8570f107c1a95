/** What every command line has in common: parsing, help, errors and the exit status. */
@NullMarked
package org.fabric.shell.tool;

import org.jspecify.annotations.NullMarked;
