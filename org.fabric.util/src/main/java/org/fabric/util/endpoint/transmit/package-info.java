/** Sends, writes, reads and atomics, from the application's call to the route. */
@NullMarked
package org.fabric.util.endpoint.transmit;

import org.jspecify.annotations.NullMarked;
