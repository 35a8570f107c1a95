package org.fabric.prov.verbs.rxm.wire;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import org.fabric.util.memory.Atomic;
import org.fabric.util.memory.Bytes;
import org.fabric.util.transfer.Ranges;
import org.fabric.util.transfer.Violation;
import org.jspecify.annotations.Nullable;

/**
 * A view of one packet, which is one SEND. It is reused, either to read packets or to write them.
 *
 * <pre>
 *  0         1      2              4                 8                16
 *  +---------+------+--------------+-----------------+----------------+
 *  | 4       | type | segment size | number          | connection     |
 *  +---------+------+--------------+-----------------+----------------+
 *  | id                                              | control        |
 *  +---------+------+----+---------+-----------------+----------------+
 *  | 2       | 0    | op | 0       | flags           | length         |
 *  +---------+------+----+---------+-----------------+----------------+
 *  | remote data                                     | tag            |
 *  +-------------------------------------------------+----------------+
 * </pre>
 *
 * An atomic has its datatype, operation and count of ranges in the first three bytes of the tag. After the header, and
 * before the payload, come:
 *
 * <ul>
 *   <li>in a rendezvous, room for four {@link Ranges}, then their count in the first of 8 bytes;
 *   <li>in an atomic, room for four ranges, whose lengths count elements;
 *   <li>in an atomic's result, a status and the payload's length, of 4 bytes each and, alone in the protocol,
 *       big-endian;
 *   <li>in the extension's reads and writes, one range.
 * </ul>
 *
 * libfabric leaves old bytes in the fields that a type does not use, so those are never looked at.
 */
public final class Packet {
    public static final int HEADER_SIZE = 64;
    /** The most bytes after the header. Both ends must agree on it. */
    public static final int MAX_BODY = 16_384;

    public static final int MAX_SIZE = HEADER_SIZE + MAX_BODY;
    /** The most bytes that a {@link PacketType#WRITE} brings with it. */
    public static final int MAX_SHORT_WRITE = MAX_BODY - Ranges.RANGE_SIZE;

    static final int CONTROL_VERSION = 4;

    private static final int OP_HEADER_VERSION = 2;
    private static final int TYPE = 1;
    private static final int NUMBER = 4;
    private static final int CONNECTION = 8;
    private static final int ID = 16;
    private static final int CONTROL = 24;
    private static final int OP_HEADER = 32;
    private static final int OP = 34;
    private static final int FLAGS = 36;
    private static final int LENGTH = 40;
    private static final int DATA = 48;
    private static final int TAG = 56;
    private static final int RANGES_SIZE = Ranges.MAX_COUNT * Ranges.RANGE_SIZE;

    private static final int OP_MESSAGE = 0;
    private static final int OP_TAGGED = 1;
    private static final int OP_ATOMIC = 6;
    private static final int OP_FETCH = 7;
    private static final int OP_COMPARE = 8;

    private static final int FLAG_DELIVERY = 1 << 2;
    private static final int FLAG_REMOTE_DATA = 1 << 17;

    // A segment's place is in the low bits of its control word.
    private static final int PLACE_MASK = 3;
    private static final int WITHDRAWN = 0;
    private static final int FIRST = 1;
    private static final int MIDDLE = 2;
    private static final int LAST = 3;

    private final Ranges ranges = new Ranges();
    private @Nullable ByteBuffer bytes;
    private int start;
    private int size;
    private PacketType type = PacketType.CREDIT;

    /** Returns the bytes before the payload. */
    public static int overhead(PacketType type) {
        return HEADER_SIZE
                + switch (type) {
                    case RENDEZVOUS -> RANGES_SIZE + Long.BYTES;
                    case ATOMIC -> RANGES_SIZE;
                    case ATOMIC_RESULT -> 2 * Integer.BYTES;
                    case WRITE, READ, INQUIRY, WRITTEN -> Ranges.RANGE_SIZE;
                    default -> 0;
                };
    }

    /**
     * Becomes a view of a peer's packet.
     *
     * @throws Violation unless the packet agrees with itself
     */
    public Packet read(ByteBuffer buffer, int index, int length) {
        bytes = buffer;
        start = index;
        size = length;
        if (size < HEADER_SIZE || size > MAX_SIZE) {
            throw new Violation("a packet of %d bytes", size);
        }
        if (unsignedByte(0) != CONTROL_VERSION || unsignedByte(OP_HEADER) != OP_HEADER_VERSION) {
            throw new Violation("a packet of versions %d and %d", unsignedByte(0), unsignedByte(OP_HEADER));
        }
        PacketType found = PacketType.of(buffer.get(start + TYPE));
        if (found == null) {
            throw new Violation(
                    "a packet of type %d (FI_OFI_RXM_USE_RNDV_WRITE, types 7 and 8, is not supported)",
                    unsignedByte(TYPE));
        }
        type = found;
        ranges.clear();
        if (payloadLength() < 0 || !isSound()) {
            throw new Violation("a %s of %d bytes whose header contradicts it", type, size);
        }
        return this;
    }

    /** Starts to write a packet, with 0 in every field. */
    public Packet start(ByteBuffer buffer, int index, PacketType newType, int payloadLength, int connection) {
        bytes = buffer;
        start = index;
        type = newType;
        size = overhead(type) + payloadLength;
        for (int at = 0; at < overhead(type); at += Long.BYTES) {
            putLong(at, 0);
        }
        putInt(0, CONTROL_VERSION | type.code << Byte.SIZE);
        putLong(CONNECTION, connection);
        putInt(OP_HEADER, OP_HEADER_VERSION);
        return this;
    }

    public PacketType type() {
        return type;
    }

    public ByteBuffer bytes() {
        return requireNonNull(bytes);
    }

    public int size() {
        return size;
    }

    public int payloadIndex() {
        return start + overhead(type);
    }

    public int payloadLength() {
        return size - overhead(type);
    }

    public long id() {
        return getLong(ID);
    }

    public Packet id(long id) {
        return putLong(ID, id);
    }

    /** Returns the count in a credit; in a pull or an abort, the id of its sender's transfer. */
    public long control() {
        return getLong(CONTROL);
    }

    public Packet control(long value) {
        return putLong(CONTROL, value);
    }

    /** Returns the bytes of the whole message or access, or those that a pull wants. An abort has its reason here. */
    public long length() {
        return getLong(LENGTH);
    }

    public Packet length(long length) {
        return putLong(LENGTH, length);
    }

    public boolean isTagged() {
        return unsignedByte(OP) == OP_TAGGED;
    }

    public long tag() {
        return getLong(TAG);
    }

    public Packet tag(boolean tagged, long tag) {
        bytes().put(start + OP, (byte) (tagged ? OP_TAGGED : OP_MESSAGE));
        return putLong(TAG, tag);
    }

    public boolean hasData() {
        return (getInt(FLAGS) & FLAG_REMOTE_DATA) != 0;
    }

    public long data() {
        return getLong(DATA);
    }

    public Packet data(boolean present, long data) {
        return flag(present, FLAG_REMOTE_DATA).putLong(DATA, data);
    }

    /** Returns whether a message asks for a {@link PacketType#DONE}, which belongs to the extension. */
    public boolean wantsReceipt() {
        return (getInt(FLAGS) & FLAG_DELIVERY) != 0;
    }

    public Packet wantsReceipt(boolean wanted) {
        return flag(wanted, FLAG_DELIVERY);
    }

    public boolean isFirstSegment() {
        return (control() & PLACE_MASK) == FIRST;
    }

    public boolean isLastSegment() {
        return (control() & PLACE_MASK) == LAST;
    }

    /** Returns whether a segment says that its message will not be finished, which belongs to the extension. */
    public boolean isWithdrawal() {
        return (control() & PLACE_MASK) == WITHDRAWN;
    }

    /** Makes it the segment at a position of its message, whose length is set. An empty one is a withdrawal. */
    public Packet segment(long position) {
        int count = payloadLength();
        putInt(0, getInt(0) | count << Short.SIZE).putInt(NUMBER, (int) (position / MAX_BODY));
        if (count == 0) {
            return control(WITHDRAWN);
        }
        return control(position == 0 ? FIRST : position + count == length() ? LAST : MIDDLE);
    }

    /** Returns the ranges of a packet that was read. Their lengths count bytes, even in an atomic. */
    public Ranges ranges() {
        return ranges;
    }

    /** Sets the ranges of a rendezvous. */
    public Packet sources(Ranges sources) {
        sources.write(bytes(), start + HEADER_SIZE);
        return putLong(HEADER_SIZE + RANGES_SIZE, sources.count());
    }

    /** Sets the range of a read or a write. */
    public Packet target(long address, long length, long key) {
        return putLong(HEADER_SIZE, address)
                .putLong(HEADER_SIZE + Long.BYTES, length)
                .putLong(HEADER_SIZE + 2 * Long.BYTES, key);
    }

    /** Returns the arithmetic of an atomic, or null if it is none of ours. It then has no ranges. */
    public @Nullable Atomic atomic() {
        return Atomic.of(unsignedByte(TAG + 1), unsignedByte(TAG));
    }

    public boolean fetches() {
        return unsignedByte(OP) != OP_ATOMIC;
    }

    /** Makes it an atomic on one range. */
    public Packet atomic(Atomic atomic, boolean fetches, long address, long length, long key) {
        bytes().put(start + OP, (byte) (atomic.compares() ? OP_COMPARE : fetches ? OP_FETCH : OP_ATOMIC));
        putLong(TAG, atomic.type().code() | atomic.operationCode() << Byte.SIZE | 1 << Short.SIZE);
        return length(size - HEADER_SIZE).target(address, length / atomic.type().size(), key);
    }

    /** Returns the status of an atomic's result: 0, or a libfabric error code. */
    public int status() {
        return -Integer.reverseBytes(getInt(HEADER_SIZE));
    }

    /** Makes it the result of an atomic. */
    public Packet answer(Packet request, int status) {
        bytes().put(start + OP, (byte) request.unsignedByte(OP));
        return id(request.id())
                .length(size - HEADER_SIZE)
                .putLong(TAG, request.getLong(TAG) & 0xffff)
                .putInt(HEADER_SIZE, Integer.reverseBytes(-status))
                .putInt(HEADER_SIZE + Integer.BYTES, Integer.reverseBytes(payloadLength()));
    }

    private boolean isSound() {
        return switch (type) {
            case EAGER -> isMessage() && length() == payloadLength();
            case SEGMENT -> isMessage() && getInt(0) >>> Short.SIZE == payloadLength() && length() >= payloadLength();
            case RENDEZVOUS ->
                isMessage()
                        && readRanges(unsignedByte(HEADER_SIZE + RANGES_SIZE))
                        && (ranges.count() == 0 || ranges.totalLength() == length());
            case ATOMIC -> readAtomic();
            case ATOMIC_RESULT -> Integer.reverseBytes(getInt(HEADER_SIZE + Integer.BYTES)) == payloadLength();
            case WRITE -> readRanges(1) && (payloadLength() == 0 || payloadLength() == ranges.totalLength());
            case READ, INQUIRY, WRITTEN -> readRanges(1);
            case PULL -> length() >= 0;
            case DONE, CREDIT, DATA, ABORT, LANE, PROGRESS, PAUSE -> true;
        };
    }

    private boolean isMessage() {
        return unsignedByte(OP) <= OP_TAGGED && length() >= 0;
    }

    private boolean readRanges(int count) {
        if (count > Ranges.MAX_COUNT) {
            return false;
        }
        ranges.read(bytes(), start + HEADER_SIZE, count);
        return true;
    }

    /** A read has no operands, and only its answer limits it. */
    private boolean readAtomic() {
        int op = unsignedByte(OP);
        int count = unsignedByte(TAG + 2);
        Atomic atomic = atomic();
        if (op < OP_ATOMIC || op > OP_COMPARE || count == 0 || count > Ranges.MAX_COUNT) {
            return false;
        }
        if (atomic == null) {
            return true;
        }
        for (int at = HEADER_SIZE; ranges.count() < count; at += Ranges.RANGE_SIZE) {
            long elements = getLong(at + Long.BYTES);
            if (Long.compareUnsigned(elements, MAX_BODY) > 0) {
                return false;
            }
            ranges.add(getLong(at), elements * atomic.type().size(), getLong(at + 2 * Long.BYTES));
        }
        long length = ranges.totalLength();
        return atomic.compares() == (op == OP_COMPARE)
                && length <= MAX_SIZE - overhead(PacketType.ATOMIC_RESULT)
                && payloadLength() == operandBytes(atomic, (int) length);
    }

    /** Returns the payload of an atomic on so many bytes: its operands, and then its compare values. */
    public static int operandBytes(Atomic atomic, int length) {
        return atomic.compares() ? 2 * length : atomic.writes() ? length : 0;
    }

    private Packet flag(boolean set, int flag) {
        return set ? putInt(FLAGS, getInt(FLAGS) | flag) : this;
    }

    private int unsignedByte(int at) {
        return Byte.toUnsignedInt(bytes().get(start + at));
    }

    private int getInt(int at) {
        return Bytes.getInt(bytes(), start + at);
    }

    private long getLong(int at) {
        return Bytes.getLong(bytes(), start + at);
    }

    private Packet putInt(int at, int value) {
        Bytes.putInt(bytes(), start + at, value);
        return this;
    }

    private Packet putLong(int at, long value) {
        Bytes.putLong(bytes(), start + at, value);
        return this;
    }
}
