/**
 * How packets come from the device: the buffers that they arrive in, the order that is restored among them, and the
 * back pressure when the application falls behind.
 */
@NullMarked
package org.fabric.prov.efa.receive;

import org.jspecify.annotations.NullMarked;
