package org.fabric.prov.shm.ring;

import java.nio.ByteBuffer;
import java.util.List;
import org.fabric.util.endpoint.Denial;
import org.fabric.util.endpoint.Envelope;
import org.fabric.util.endpoint.Handover;
import org.fabric.util.memory.Atomic;

/**
 * The layout of what the rings carry. A frame starts on a cache line, so a short one is published and fetched in one.
 *
 * <pre>
 *  0  type (1)   flags (1)   length (2)   ready mark (4)      one word, written last
 *  8  tag, or key
 * 16  remote completion data
 * 24  id, which the reply repeats, or number of a piece's pull (4)
 * 28  status, or atomic operation and type, or export, or loan (4)
 * 32  payload of a short frame, or:  length of the transfer, or length (4) and index (4) of a bounced payload
 * 40                                 address in the region, or index (4) of piggybacked bytes
 * 48                                 address in the sender, or 0, or offset in a loan
 * 56                                 offer epoch, or serial number of a read's loan
 * 64  payload of a long frame, or of a message of 1 KiB or more
 * </pre>
 *
 * The exception is a <i>compact</i> frame, which takes either half of a line. Its payload of up to 16 bytes follows the tag.
 */
public final class Frame {
    public static final int LINE = 64;
    public static final int HALF_LINE = LINE / 2;

    public static final int HEADER = 0;
    public static final int TAG = 8;
    public static final int KEY = 8;
    public static final int DATA = 16;
    public static final int COMPACT_PAYLOAD = 16;
    public static final int ID = 24;
    public static final int PULL_NUMBER = 24;
    public static final int STATUS = 28;
    public static final int ATOMIC_OP = 28;
    public static final int EXPORT = 28;
    public static final int LOAN = 28;
    public static final int SHORT = 32;
    public static final int LENGTH = 32;
    public static final int BOUNCE_LENGTH = 32;
    public static final int BOUNCE_INDEX = 36;
    public static final int REGION_ADDRESS = 40;
    public static final int PIGGYBACK_INDEX = 40;
    public static final int SENDER_ADDRESS = 48;
    public static final int LOAN_OFFSET = 48;
    public static final int EPOCH = 56;
    public static final int READ_SERIAL = 56;
    public static final int LONG = 64;

    /** Fills the end of a ring where the next frame would not fit, or the half of a line behind a compact frame. */
    public static final int PADDING = 1;

    // Requests. Those that offer have their bytes fetched; the others carry them.
    public static final int MESSAGE = 2;
    public static final int MESSAGE_OFFER = 3;
    public static final int WRITE = 4;
    public static final int WRITE_OFFER = 5;
    public static final int READ = 6;
    public static final int ATOMIC = 7;

    // Replies: the end of a request, a call for an offer's bytes, and a piece of a read.
    public static final int DONE = 8;
    public static final int PULL = 9;
    public static final int READ_PIECE = 10;

    // In the bulk ring: a piece of a pulled offer, or word that its memory has gone.
    public static final int PIECE = 11;
    public static final int ABORT = 12;

    /** A reply that lets a read's initiator copy device memory itself; see {@link ReadLoan}. */
    public static final int LEND = 13;

    public static final int TAGGED = 1;
    public static final int HAS_DATA = 1 << 1;
    public static final int WANTS_REPLY = 1 << 2;
    public static final int FETCHES = 1 << 3;

    /** An offer quotes a loan of the {@link HandleTable}; a read is into device memory, and would take one. */
    public static final int ON_DEVICE = 1 << 4;

    /** The payload of a message or a piece is in the ring's {@link BounceBuffer}, or a copy of an offered message is. */
    public static final int BOUNCED = 1 << 5;

    /** The frame takes half a line. It is padding, or a message with no other flag than {@link #TAGGED}. */
    public static final int COMPACT = 1 << 6;

    public static final int MAX_COMPACT = HALF_LINE - COMPACT_PAYLOAD;

    // A reader reports its progress every quarter of a ring, so a frame and its padding must fit in the other three.
    public static final int MAX_EAGER = Handover.MAX_SMALL;
    public static final int MAX_ATOMIC = MAX_EAGER / 2;

    private static final int HALF_LINE_SHIFT = Integer.numberOfTrailingZeros(HALF_LINE);

    /** From this length on, a message's bytes start on a line of their own, which makes both copies faster. */
    private static final int MIN_ALIGNED = 1 << 10;

    /** The longest piece that lies in a ring. */
    public static final int MAX_PIECE = 32 << 10;

    public static final int MAX_PIGGYBACK = 64 << 10;

    /** How many requests of one channel can await their reply. */
    public static final int MAX_IDS = 2048;

    /** The status of success. Any other is a position in {@link #DENIALS}, from 1. */
    public static final int OK = 0;

    private static final List<Denial> DENIALS =
            List.of(Denial.NO_CAPABILITY, Denial.UNKNOWN_KEY, Denial.OUT_OF_RANGE, Denial.NO_RIGHT, Denial.MISALIGNED);

    private Frame() {}

    /** Returns the ready mark for a position in a ring's stream. It is never 0, and differs from lap to lap. */
    public static int mark(long position) {
        return (int) (position >>> HALF_LINE_SHIFT) | Integer.MIN_VALUE;
    }

    public static long header(long position, int type, int flags, int length) {
        return (long) mark(position) << 32 | (long) length << 16 | flags << 8 | type;
    }

    /** Returns the header that the same frame would have so many bytes further on in its lap. */
    public static long moved(long header, int bytes) {
        return header + ((long) (bytes >>> HALF_LINE_SHIFT) << 32);
    }

    public static int markOf(long header) {
        return (int) (header >>> 32);
    }

    public static int lengthOf(long header) {
        return (int) header >>> 16;
    }

    public static int flagsOf(long header) {
        return (int) header >>> 8 & 0xff;
    }

    public static int typeOf(long header) {
        return (int) header & 0xff;
    }

    /** Returns whether a header is that of a message with no remote data and no wish for a reply. */
    public static boolean isPlainMessage(long header) {
        return ((int) header & 0xffff & ~((TAGGED | BOUNCED | COMPACT) << 8)) == MESSAGE;
    }

    /** Returns whether a header, which may be unchecked, is that of such a message in one line. */
    public static boolean isPlainLine(long header) {
        int length = lengthOf(header);
        return ((int) header & 0xffff & ~(TAGGED << 8)) == MESSAGE && length >= SHORT && length <= LINE;
    }

    public static boolean isCompact(long header) {
        return (flagsOf(header) & COMPACT) != 0;
    }

    /** Returns whether a frame with this header can start so many bytes before the end of its ring. */
    public static boolean fits(long header, int room) {
        int length = lengthOf(header);
        boolean midLine = (room & HALF_LINE) != 0;
        if (!isCompact(header)) {
            return !midLine && length >= SHORT && length <= room;
        }
        boolean message = ((int) header & 0xffff & ~(TAGGED << 8)) == (COMPACT << 8 | MESSAGE);
        return (message || (midLine && typeOf(header) == PADDING)) && length >= COMPACT_PAYLOAD && length <= HALF_LINE;
    }

    public static boolean isTagged(long header) {
        return (flagsOf(header) & TAGGED) != 0;
    }

    /** Returns the bytes that a frame of this length takes in a ring. */
    public static int span(int length) {
        return (length + LINE - 1) & -LINE;
    }

    /** Returns how far behind the start of a frame the next one starts. */
    public static int spanOf(long header) {
        return isCompact(header) ? HALF_LINE : span(lengthOf(header));
    }

    /** Returns where in its frame a message of this length starts. */
    public static int startOfMessage(int messageLength) {
        return messageLength < MIN_ALIGNED ? SHORT : LONG;
    }

    /** Returns where the message starts in the frame with this header. */
    public static int startInFrame(long header) {
        return isCompact(header) ? COMPACT_PAYLOAD : startOfMessage(lengthOf(header) - LONG);
    }

    /** Returns what the {@link #MESSAGE} at an index says about itself. */
    public static Envelope envelope(ByteBuffer memory, int at, long header, int length) {
        int flags = flagsOf(header);
        return new Envelope()
                .set(
                        (flags & TAGGED) != 0,
                        memory.getLong(at + TAG),
                        (flags & HAS_DATA) != 0,
                        memory.getLong(at + DATA),
                        length);
    }

    public static int status(Denial denial) {
        return DENIALS.indexOf(denial) + 1;
    }

    public static Denial denial(int status) {
        Violations.unless(status >= 1 && status <= DENIALS.size(), "an unknown status", status);
        return DENIALS.get(status - 1);
    }

    public static int atomicCode(Atomic atomic) {
        return atomic.operationCode() << 16 | atomic.type().code();
    }

    public static Atomic atomic(int code) {
        Atomic atomic = Atomic.of(code >>> 16, code & 0xffff);
        if (atomic == null) {
            throw Violations.of("an unknown atomic operation", code);
        }
        return atomic;
    }
}
