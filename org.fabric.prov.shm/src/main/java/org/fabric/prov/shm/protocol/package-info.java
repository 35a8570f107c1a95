/** Requests and replies on a channel, and the life of the link between two endpoints. */
@NullMarked
package org.fabric.prov.shm.protocol;

import org.jspecify.annotations.NullMarked;
