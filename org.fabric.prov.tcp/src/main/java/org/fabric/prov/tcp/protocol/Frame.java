package org.fabric.prov.tcp.protocol;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.fabric.prov.tcp.stream.OutboundFrame;
import org.fabric.prov.tcp.wire.FrameHeader;
import org.fabric.prov.tcp.wire.Opcode;
import org.fabric.util.endpoint.Carrier;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.memory.Payload;
import org.jspecify.annotations.Nullable;

/** A frame to be sent, from when it is queued until the peer has answered it. It is then reused. */
final class Frame implements OutboundFrame {
    /** As {@link #announced}: the frame has no header, because it continues the payload of the one before. */
    static final long CONTINUATION = -1;

    private static final ByteBuffer NO_BYTES = ByteBuffer.allocate(0);

    Opcode opcode = Opcode.MESSAGE;
    int flags;

    /** The rendezvous id, the reason of a NAK, or the injects that an ACK counts. */
    int detail;

    long tag;
    long data;

    /** The bytes of its message or access, which need not travel in this frame. */
    long length;

    /** The payload that a response's header announces if that spans several frames, and otherwise 0. */
    long announced;

    // The fields of an ACK.
    int acknowledgements;
    int credit;

    /** How many injects had been sent before it. Its acknowledgement shows that the peer has taken those. */
    long injectsBefore;

    /** Null in a frame that never had an operation, and once the operation has ended. */
    @Nullable
    Operation operation;

    /** Why its operation has failed, if the frame has outlived that. */
    @Nullable
    Failure failure;

    /** Whether it is an injected message, which has no operation. */
    boolean injected;

    /** See {@link #isPipelined()}. */
    boolean pipelined;

    private boolean inline;
    private ByteBuffer copy = NO_BYTES;
    private @Nullable Owner owner;

    /** Is told when a frame must let go of its operation's memory. */
    interface Owner {
        /** Does what {@link Carrier#abandon} asks. */
        void abandon(Frame frame, Failure why);
    }

    Frame reset(Owner newOwner, Opcode newOpcode) {
        owner = newOwner;
        opcode = newOpcode;
        flags = 0;
        detail = 0;
        length = 0;
        announced = 0;
        acknowledgements = 0;
        credit = 0;
        injected = false;
        pipelined = false;
        inline = false;
        return this;
    }

    /** Lets go of its connection, as it returns to the domain's pool. */
    void release() {
        owner = null;
        failure = null;
    }

    /** Makes the frame hold its payload itself, and returns the buffer to fill. */
    ByteBuffer holdPayload(int count) {
        if (copy.capacity() < count) {
            copy = ByteBuffer.allocate(Integer.highestOneBit(2 * count - 1)).order(ByteOrder.LITTLE_ENDIAN);
        }
        inline = true;
        return copy.limit(count);
    }

    /** Returns the heap that its inline payload takes. */
    int heldBytes() {
        return copy.capacity();
    }

    boolean has(int flag) {
        return (flags & flag) != 0;
    }

    /** Returns whether the peer answers it with a {@link Opcode#RESPONSE}. */
    boolean fetches() {
        return opcode == Opcode.READ || (opcode == Opcode.ATOMIC && has(FrameHeader.FETCHES));
    }

    @Override
    public int putHeader(ByteBuffer to, int at) {
        return switch (opcode) {
            case MESSAGE, TAGGED -> FrameHeader.putMessage(to, at, opcode, flags, data, tag, length);
            case TAGGED_RTS, RTS -> FrameHeader.putRts(to, at, opcode, flags, detail, data, tag, length);
            case READ, WRITE, ATOMIC -> putAccess(to, at, requireNonNull(operation));
            case ACK -> FrameHeader.putAck(to, at, flags, detail, acknowledgements, credit);
            case PLAIN_ACK -> FrameHeader.putPlainAck(to, at);
            case RESPONSE, CTS, DATA, NAK, CANCEL, CHUNK_END ->
                announced == CONTINUATION
                        ? 0
                        : FrameHeader.putBare(to, at, opcode, flags, detail, Math.max(announced, payloadLength()));
        };
    }

    @Override
    public long payloadLength() {
        return switch (opcode) {
            case MESSAGE, TAGGED, WRITE, RESPONSE, DATA -> length;
            case ATOMIC -> copy.limit();
            default -> 0;
        };
    }

    @Override
    public @Nullable ByteBuffer inlinePayload() {
        return inline ? copy : null;
    }

    @Override
    public Payload payload() {
        return requireNonNull(operation).payload();
    }

    @Override
    public boolean isPipelined() {
        return pipelined;
    }

    @Override
    public @Nullable Failure damage() {
        return operation == null ? null : Failure.ofMemory(operation.payload(), payloadLength());
    }

    @Override
    public void abandon(Failure why) {
        requireNonNull(owner).abandon(this, why);
    }

    private int putAccess(ByteBuffer to, int at, Operation access) {
        return opcode == Opcode.ATOMIC
                ? FrameHeader.putAtomic(to, at, flags, access.remoteAddress(), length, access.key(), access.atomic())
                : FrameHeader.putAccess(to, at, opcode, flags, data, access.remoteAddress(), length, access.key());
    }
}
