package org.fabric.prov.tcp;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.fabric.api.ErrorCode;
import org.fabric.util.endpoint.Carrier;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.transfer.Ranges;
import org.jspecify.annotations.Nullable;

/** A frame to be sent, from when it is queued until the peer has answered it. It is then reused. */
final class Frame implements Carrier {
    private static final ByteBuffer NO_BYTES = ByteBuffer.allocate(0);

    int op;
    int flags;

    /** A ticket, the reason of a refusal, or the count in a receipt. */
    int detail;

    long tag;
    long data;

    /** The bytes of its message or access, which need not travel with it. */
    long length;

    /**
     * The payload that a response's header announces, if that covers several frames; -1 in those that have no header.
     */
    long announced;

    int acknowledgements;
    int credit;

    /** What {@link InjectTracker#sent()} was when it left. */
    long injectsBefore;

    /** Null once it has been abandoned, and in frames that never had one. */
    @Nullable
    Operation operation;

    boolean injected;

    /** Whether the payload is in {@link #copy}, up to its limit, and not in the operation's memory. */
    boolean copied;

    ByteBuffer copy = NO_BYTES;

    @Nullable
    Outbox outbox;

    Frame reset(Outbox owner, int newOp) {
        outbox = owner;
        op = newOp;
        flags = 0;
        detail = 0;
        length = 0;
        announced = 0;
        acknowledgements = 0;
        credit = 0;
        injected = false;
        copied = false;
        return this;
    }

    /** Returns room for a payload that the frame holds itself. */
    ByteBuffer hold(int count) {
        if (copy.capacity() < count) {
            copy = ByteBuffer.allocate(Integer.highestOneBit(2 * count - 1)).order(ByteOrder.LITTLE_ENDIAN);
        }
        copied = true;
        return copy.limit(count);
    }

    boolean has(int flag) {
        return (flags & flag) != 0;
    }

    boolean isOffer() {
        return op == Header.TAGGED_OFFER || op == Header.OFFER;
    }

    /** Returns whether it is part of a transmit of this endpoint, and not an answer to one of the peer's. */
    boolean isTransmit() {
        return switch (op) {
            case Header.RESPONSE, Header.CLEARANCE, Header.RECEIPT, Header.REFUSAL, Header.WITHDRAWAL -> false;
            default -> op != Header.MESSAGE || detail != Header.ACKNOWLEDGES;
        };
    }

    /** Returns how many bytes follow its header. */
    long payload() {
        return switch (op) {
            case Header.MESSAGE, Header.TAGGED, Header.WRITE, Header.RESPONSE, Header.DATA -> length;
            case Header.ATOMIC -> copy.limit();
            default -> 0;
        };
    }

    /** Returns the failure of its operation if the memory of that has vanished, as a truncated file does. */
    @Nullable
    Failure damage() {
        String cause = operation == null ? null : operation.payload().damage(length);
        return cause == null ? null : new Failure(ErrorCode.INVALID_ARGUMENT, "its buffer is unusable: " + cause);
    }

    /** Writes its header, and returns the size. */
    int encode(ByteBuffer to, int at, int sequence) {
        if (op == Header.TAGGED || (op == Header.MESSAGE && detail == 0)) {
            return Header.putMessage(to, at, op, flags, data, tag, length, sequence);
        }
        int end = at + Header.BASE;
        int details = detail;
        switch (op) {
            case Header.TAGGED_OFFER, Header.OFFER -> {
                end = Header.putData(to, at, flags, data) + 2 * Long.BYTES;
                to.putLong(end - 2 * Long.BYTES, tag).putLong(end - Long.BYTES, length);
            }
            case Header.READ, Header.WRITE, Header.ATOMIC -> {
                end = encodeAccess(to, Header.putData(to, at, flags, data), requireNonNull(operation));
                details = 1 << 8;
            }
            case Header.RECEIPT -> {
                to.putInt(end, acknowledgements).putInt(end + Integer.BYTES, credit);
                end += Long.BYTES;
            }
            default -> {}
        }
        Header.put(to, at, op, flags, details, end - at, Math.max(announced, payload()), sequence);
        return end - at;
    }

    @Override
    public void abandon(Failure why) {
        requireNonNull(outbox).abandon(this, why);
    }

    private int encodeAccess(ByteBuffer to, int at, Operation access) {
        to.putLong(at, access.remoteAddress()).putLong(at + 8, length).putLong(at + 16, access.key());
        int end = at + Ranges.RANGE_SIZE;
        if (op != Header.ATOMIC) {
            return end;
        }
        to.putInt(end, access.atomic().operationCode())
                .putInt(end + Integer.BYTES, access.atomic().type().code());
        return end + Long.BYTES;
    }
}
