/** The receiver's side of transfers that do not fit in a frame, and the buffers that it may map for them. */
@NullMarked
package org.fabric.prov.shm.bulk;

import org.jspecify.annotations.NullMarked;
