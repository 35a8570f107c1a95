package org.fabric.prov.tcp;

import java.nio.ByteBuffer;
import org.fabric.util.memory.Atomic;
import org.fabric.util.transfer.Ranges;
import org.fabric.util.transfer.Violation;
import org.jspecify.annotations.Nullable;

/**
 * The header of a frame, little-endian: libfabric's {@code xnet_base_hdr} and what follows it. An instance is a view
 * for reading; the static methods write.
 *
 * <pre>
 *  0 version 3   1 op   2 flags   4 detail   5 ranges   6 header size   7 sequence
 *  8 size of the header and the payload
 * 16 remote data, if the frame starts a message or a write and has HAS_DATA; then
 *
 * MESSAGE                                        payload   with detail 2 and nothing else, an acknowledgement
 * TAGGED         tag                             payload
 * READ           address, length, key for each range
 * RESPONSE                                       payload   answers the oldest read or fetching atomic
 * WRITE          address, length, key for each   payload
 * TAGGED_OFFER   tag, length                               detail is a ticket
 * CLEARANCE                                                asks for the ticket's DATA
 * DATA                                           payload
 *
 * In the extended dialect, where byte 5 is the high byte of a ticket:
 * OFFER          zero, length                              an untagged TAGGED_OFFER
 * ATOMIC         address, length, key, op:4, type:4        operands, then compare values
 * RECEIPT        acknowledgements:4, credit:4              detail counts the messages taken that asked for no answer
 * REFUSAL                                                  in place of an acknowledgement, or with FETCHES of a response
 * WITHDRAWAL                                               in place of the ticket's DATA
 * MARK                                                     follows each STRETCH of a payload that has more; detail 1 ends it
 * </pre>
 */
final class Header {
    static final int MESSAGE = 0;
    static final int TAGGED = 1;
    static final int READ = 2;
    static final int RESPONSE = 3;
    static final int WRITE = 4;
    static final int TAGGED_OFFER = 5;
    static final int CLEARANCE = 6;
    static final int DATA = 7;
    static final int OFFER = 64;
    static final int ATOMIC = 65;
    static final int RECEIPT = 66;
    static final int REFUSAL = 67;
    static final int WITHDRAWAL = 68;
    static final int MARK = 69;

    static final int HAS_DATA = 0x1;
    static final int CONFIRM = 0x4;
    static final int COMMIT = 0x8;
    static final int FETCHES = 0x100;

    /** In a {@link #RECEIPT}: its sender has read messages that it has not taken, or is about to drop its input. */
    static final int HOLDS_MORE = 0x200;

    /** The detail that makes a {@link #MESSAGE} an acknowledgement. */
    static final int ACKNOWLEDGES = 2;

    /** The detail with which a {@link #MARK} cuts its payload short. */
    static final int CUT = 1;

    static final int BASE = 16;
    static final int MAX_SIZE = BASE + Long.BYTES + Ranges.MAX_COUNT * Ranges.RANGE_SIZE;

    /** A longer message waits with its sender, where the dialect allows. */
    static final int MAX_EAGER = 64 * 1024;

    static final int MAX_ATOMIC = 4096;
    static final int STRETCH = 1 << 20;

    /** All the address space that a process has by default. */
    static final long MAX_PAYLOAD = 1L << 47;

    private static final int VERSION = 3;
    private static final int SIZE = 8;

    int op;
    int flags;
    int detail;
    int ranges;
    int size;
    long payload;

    private ByteBuffer bytes = ByteBuffer.allocate(0);
    private int start;
    private int fields;

    /** Writes the first {@link #BASE} bytes of a header of {@code size}; {@code detail} has byte 5 as its high byte. */
    static void put(ByteBuffer to, int at, int op, int flags, int detail, int size, long payload, int sequence) {
        long low = VERSION | op << 8 | (long) flags << 16;
        to.putLong(at, low | (long) detail << 32 | (long) size << 48 | (long) sequence << 56);
        to.putLong(at + SIZE, size + payload);
    }

    /** Writes the header of a message whose payload follows, and returns its size. */
    static int putMessage(ByteBuffer to, int at, int op, int flags, long data, long tag, long length, int sequence) {
        int end = putData(to, at, flags, data);
        if (op == TAGGED) {
            to.putLong(end, tag);
            end += Long.BYTES;
        }
        put(to, at, op, flags, 0, end - at, length, sequence);
        return end - at;
    }

    /** Writes the remote data if the flags have it, and returns where the next field goes. */
    static int putData(ByteBuffer to, int at, int flags, long data) {
        if ((flags & HAS_DATA) == 0) {
            return at + BASE;
        }
        to.putLong(at + BASE, data);
        return at + BASE + Long.BYTES;
    }

    /**
     * Looks at the header at an index, of which at least {@link #BASE} bytes have come. Its fields can be read once
     * {@link #size} bytes have.
     *
     * @throws Violation unless its sizes are those of its op
     */
    void wrap(ByteBuffer from, int at, boolean extended) {
        long word = from.getLong(at);
        bytes = from;
        start = at;
        op = (int) (word >>> 8) & 0xff;
        flags = (int) (word >>> 16) & 0xffff;
        detail = (int) (word >>> 32) & 0xff;
        ranges = (int) (word >>> 40) & 0xff;
        size = (int) (word >>> 48) & 0xff;
        payload = from.getLong(at + SIZE) - size;
        if ((word & 0xff) != VERSION || (op > DATA && (!extended || op < OFFER || op > MARK))) {
            throw new Violation("a frame of version %d with op %d", word & 0xff, op);
        }
        fields = at + BASE + (hasData() ? Long.BYTES : 0);
        if (size != fields - at + fieldBytes(extended) || payload < 0 || payload > maxPayload(extended)) {
            throw new Violation(
                    "a frame of op %d with a header of %d bytes and a size of %s",
                    op, size, Long.toUnsignedString(payload + size));
        }
    }

    boolean isAcknowledgement() {
        return op == MESSAGE && detail == ACKNOWLEDGES;
    }

    /** libfabric leaves a message's flags in its DATA frame, and a read's in its response. */
    boolean hasData() {
        return (flags & HAS_DATA) != 0
                && (op <= TAGGED ? !isAcknowledgement() : op == WRITE || op == TAGGED_OFFER || op == OFFER);
    }

    boolean wantsConfirmation() {
        return (flags & (CONFIRM | COMMIT)) != 0;
    }

    boolean fetches() {
        return (flags & FETCHES) != 0;
    }

    int ticket(boolean extended) {
        return extended ? ranges << 8 | detail : detail;
    }

    long data() {
        return hasData() ? bytes.getLong(start + BASE) : 0;
    }

    long tag() {
        return op == MESSAGE ? 0 : bytes.getLong(fields);
    }

    /** Returns the length of an offered message. */
    long offeredLength() {
        return checked(bytes.getLong(fields + Long.BYTES));
    }

    /** Reads the ranges of a read, a write or an atomic. */
    Ranges ranges(Ranges into) {
        into.read(bytes, fields, op == ATOMIC ? 1 : ranges);
        checked(into.totalLength());
        return into;
    }

    @Nullable
    Atomic atomic() {
        return Atomic.of(
                bytes.getInt(fields + Ranges.RANGE_SIZE), bytes.getInt(fields + Ranges.RANGE_SIZE + Integer.BYTES));
    }

    int acknowledgements() {
        return bytes.getInt(fields);
    }

    int taken() {
        return ranges << 8 | detail;
    }

    boolean holdsMore() {
        return (flags & HOLDS_MORE) != 0;
    }

    int credit() {
        return bytes.getInt(fields + Integer.BYTES);
    }

    private int fieldBytes(boolean extended) {
        return switch (op) {
            case TAGGED, RECEIPT -> Long.BYTES;
            case TAGGED_OFFER, OFFER -> 2 * Long.BYTES;
            case ATOMIC -> Ranges.RANGE_SIZE + Long.BYTES;
            case READ, WRITE -> {
                if (extended ? ranges != 1 : ranges > Ranges.MAX_COUNT) {
                    throw new Violation("an access to %d ranges", ranges);
                }
                yield ranges * Ranges.RANGE_SIZE;
            }
            default -> 0;
        };
    }

    private long maxPayload(boolean extended) {
        return switch (op) {
            case MESSAGE, TAGGED -> isAcknowledgement() ? 0 : extended ? MAX_EAGER : MAX_PAYLOAD;
            case RESPONSE, WRITE, DATA -> MAX_PAYLOAD;
            case ATOMIC -> 2 * MAX_ATOMIC;
            default -> 0;
        };
    }

    private static long checked(long length) {
        if (length < 0 || length > MAX_PAYLOAD) {
            throw new Violation("a length of %s bytes", Long.toUnsignedString(length));
        }
        return length;
    }
}
