/** Sends, writes, reads and atomics, and the failures among them that closing must report. */
@NullMarked
package org.fabric.core.async.transmit;

import org.jspecify.annotations.NullMarked;
