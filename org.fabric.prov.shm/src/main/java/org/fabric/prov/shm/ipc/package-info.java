/** Copies from device to device, by the IPC handles that the two ends of a channel lend each other. */
@NullMarked
package org.fabric.prov.shm.ipc;

import org.jspecify.annotations.NullMarked;
