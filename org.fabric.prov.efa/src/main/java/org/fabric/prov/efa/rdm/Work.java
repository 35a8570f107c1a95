package org.fabric.prov.efa.rdm;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import org.fabric.util.memory.Bytes;
import org.fabric.util.memory.Payload;
import org.jspecify.annotations.Nullable;

/**
 * A packet or an RDMA, from its start until its link is done with it. It has a slot only while the device needs one.
 */
final class Work {
    static final int NO_SLOT = -1;

    private static final ByteBuffer NO_BYTES = ByteBuffer.allocate(0);

    /** Its place in the send queue. */
    int slot = NO_SLOT;

    // The packet buffer that goes with the slot: its slab's bytes, its number there, and where it starts.
    ByteBuffer bytes = NO_BYTES;
    int chunk;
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
    /** Whether it is a message that counts as sent once the peer's device has it, and then its id. */
    boolean isUnconfirmed;

    int messageId;

    /** Whether it answers a peer's read. */
    boolean isResponse;

    boolean isRdma;
    boolean isInject;
    boolean isProbe;
    boolean isOrdered;
    boolean acknowledged;

    Work reset(Link owner) {
        link = owner;
        transferId = Transfer.NONE;
        length = 0;
        isUnconfirmed = false;
        isResponse = false;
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

    Work append(ByteBuffer from, int fromIndex, int count) {
        Bytes.copy(from, fromIndex, bytes, index + length, count);
        length += count;
        return this;
    }
}
