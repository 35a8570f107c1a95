package org.fabric.prov.efa.rdm;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import org.fabric.util.memory.Payload;
import org.jspecify.annotations.Nullable;

/**
 * A packet or an RDMA, from its start until its link is done with it. It has a slot only while the device needs one.
 */
final class Work {
    static final int NO_SLOT = -1;

    final ByteBuffer bytes;

    /** Its place in the send queue, and the number of the packet buffer that goes with that. */
    int slot = NO_SLOT;

    /** Where that buffer starts in {@link #bytes}. */
    int index;

    /** The bytes of a packet that waits, without a slot, to be sent again. */
    @Nullable
    Parcel parked;

    @Nullable
    Link link;

    /** The transfer to tell when the device has finished. */
    int transferId;

    /** Where the bytes of an RDMA lie in their transfer. */
    long position;

    int length;
    boolean isRdma;
    boolean isInject;
    boolean isProbe;
    boolean isOrdered;
    boolean acknowledged;

    Work(ByteBuffer bytes) {
        this.bytes = bytes;
    }

    Work reset(Link owner) {
        link = owner;
        transferId = Transfer.NONE;
        length = 0;
        isRdma = false;
        isInject = false;
        isProbe = false;
        isOrdered = false;
        acknowledged = false;
        return this;
    }

    Link link() {
        return requireNonNull(link);
    }

    Work append(Payload memory, long position, int count) {
        memory.copyTo(position, bytes, index + length, count);
        length += count;
        return this;
    }
}
