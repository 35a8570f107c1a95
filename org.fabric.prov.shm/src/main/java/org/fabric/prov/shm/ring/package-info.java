/** The shared memory of a channel: its layout, its rings, and how one side wakes the other. */
@NullMarked
package org.fabric.prov.shm.ring;

import org.jspecify.annotations.NullMarked;
