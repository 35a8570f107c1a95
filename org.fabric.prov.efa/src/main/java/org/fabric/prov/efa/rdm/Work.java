package org.fabric.prov.efa.rdm;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import org.fabric.util.memory.Payload;
import org.jspecify.annotations.Nullable;

/** A place in the device's send queue, with the packet buffer that goes with it. */
final class Work {
    final int number;
    final ByteBuffer bytes;
    final int index;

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
    boolean acknowledged;

    Work(int number, ByteBuffer bytes, int index) {
        this.number = number;
        this.bytes = bytes;
        this.index = index;
    }

    Work reset(Link owner) {
        link = owner;
        transferId = Transfer.NONE;
        length = 0;
        isRdma = false;
        isInject = false;
        isProbe = false;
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
