package org.fabric.prov.efa.send;

import java.nio.ByteBuffer;
import org.fabric.prov.efa.device.DeviceError;
import org.fabric.prov.efa.heap.PacketCopy;
import org.fabric.util.memory.Bytes;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.memory.Payload;
import org.jspecify.annotations.Nullable;

/**
 * A packet or an RDMA, from its start until its sender is done with it. It has a slot in the send queue, and the packet
 * buffer of that slot, only while the device needs one.
 */
public final class WorkRequest {
    static final int NO_SLOT = -1;

    private static final ByteBuffer NO_BYTES = ByteBuffer.allocate(0);

    /** What it carries, which decides what its completion means. */
    public enum Kind {
        /** An injected message. No operation stands for it, so its loss has to be reported as a fault. */
        INJECT(true),
        /** A message, or a segment of one, whose send completes once the peer's device has it. */
        MESSAGE(true),
        /** Any other request or data of the application's operations. */
        DATA(true),
        /** Data in answer to a peer's read. */
        READ_DATA(true),
        /** A packet that nothing depends on, so that a closing peer which no longer takes it fails no message. */
        CONTROL(false),
        /** A packet whose only purpose is that the peer's device answers it. */
        PROBE(false),
        RDMA(false);

        /** Whether it counts as arrived only once all earlier ones have. See {@link UnackedPackets}. */
        final boolean sequenced;

        Kind(boolean sequenced) {
            this.sequenced = sequenced;
        }
    }

    /** Hears of a work request's end. */
    public interface Owner {
        /** Takes the device's verdict, which is null for success. */
        void finished(WorkRequest request, @Nullable DeviceError error);
    }

    Kind kind = Kind.CONTROL;

    @Nullable
    Owner owner;

    int slot = NO_SLOT;

    // The packet buffer of the slot: the bytes of its slab, its number in that slab, and the index where it starts.
    ByteBuffer bytes = NO_BYTES;
    int chunk;
    int index;

    int length;

    /** The packet's bytes while it waits, without a slot, to be sent again. */
    @Nullable
    PacketCopy parked;

    /** Whether the device has returned it for good. */
    boolean returned;

    int messageId;
    int transferId;
    long position;

    WorkRequest reset(Kind newKind, Owner newOwner) {
        kind = newKind;
        owner = newOwner;
        length = 0;
        returned = false;
        return this;
    }

    public Kind kind() {
        return kind;
    }

    /** Returns the id of the transfer that an RDMA belongs to. */
    public int transferId() {
        return transferId;
    }

    /** Returns where the bytes of an RDMA lie in their transfer. */
    public long position() {
        return position;
    }

    /** Returns the buffer in which its bytes start at {@link #index()}. */
    public ByteBuffer bytes() {
        return bytes;
    }

    public int index() {
        return index;
    }

    public int length() {
        return length;
    }

    public WorkRequest append(Payload memory, long from, int count) {
        memory.copyTo(from, bytes, index + length, count);
        length += count;
        return this;
    }

    public WorkRequest append(HostBuffer buffer, long offset, int count) {
        buffer.copyTo(offset, bytes, index + length, count);
        length += count;
        return this;
    }

    public WorkRequest append(ByteBuffer from, int fromIndex, int count) {
        Bytes.copy(from, fromIndex, bytes, index + length, count);
        length += count;
        return this;
    }

    public WorkRequest appendInt(int value) {
        Bytes.putInt(bytes, index + length, value);
        length += Integer.BYTES;
        return this;
    }
}
