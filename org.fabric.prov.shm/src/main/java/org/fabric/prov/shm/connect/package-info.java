/** How endpoints find each other by name, and pass a segment over a socket. */
@NullMarked
package org.fabric.prov.shm.connect;

import org.jspecify.annotations.NullMarked;
