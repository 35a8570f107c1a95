package org.fabric.prov.shm;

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
 * 24  id, which the reply repeats (4)     status, or atomic operation and type, or loan (4)
 * 32  payload of a short frame, or:  length of the transfer
 * 40                                 address in the region
 * 48                                 address in the sender, or 0
 * 56                                 loan epoch
 * 64  payload of a long frame
 * </pre>
 */
final class Frame {
    static final int LINE = 64;

    static final int TAG = 8;
    static final int KEY = 8;
    static final int DATA = 16;
    static final int ID = 24;
    static final int STATUS = 28;
    static final int ATOMIC_OP = 28;
    static final int LOAN = 28;
    static final int SHORT = 32;
    static final int LENGTH = 32;
    static final int REGION_ADDRESS = 40;
    static final int SENDER_ADDRESS = 48;
    static final int EPOCH = 56;
    static final int LONG = 64;

    /** Fills the end of a ring where the next frame would not fit. */
    static final int PADDING = 1;

    // Requests. Those that offer have their bytes fetched; the others carry them.
    static final int MESSAGE = 2;
    static final int MESSAGE_OFFER = 3;
    static final int WRITE = 4;
    static final int WRITE_OFFER = 5;
    static final int READ = 6;
    static final int ATOMIC = 7;

    // Replies: the end of a request, a call for an offer's bytes, and a piece of a read.
    static final int DONE = 8;
    static final int PULL = 9;
    static final int READ_PIECE = 10;

    // In the bulk ring: a piece of the oldest pulled offer, or word that its memory has gone.
    static final int PIECE = 11;
    static final int ABORT = 12;

    static final int TAGGED = 1;
    static final int HAS_DATA = 1 << 1;
    static final int WANTS_REPLY = 1 << 2;
    static final int FETCHES = 1 << 3;

    // A reader reports its progress every quarter of a ring, so a frame and its padding must fit in the other three.
    static final int MAX_EAGER = Handover.MAX_SMALL;
    static final int MAX_ATOMIC = MAX_EAGER / 2;

    static final int MAX_PIECE = 32 << 10;

    /** How many requests of one channel can await their reply. */
    static final int MAX_IDS = 2048;

    /** The status of success. Any other is a position in {@link #DENIALS}, from 1. */
    static final int OK = 0;

    private static final List<Denial> DENIALS =
            List.of(Denial.NO_CAPABILITY, Denial.UNKNOWN_KEY, Denial.OUT_OF_RANGE, Denial.NO_RIGHT, Denial.MISALIGNED);

    private Frame() {}

    /** Returns the ready mark for a position in a ring's stream. It is never 0, and differs from lap to lap. */
    static int mark(long position) {
        return (int) (position >>> 6) | Integer.MIN_VALUE;
    }

    static long header(long position, int type, int flags, int length) {
        return (long) mark(position) << 32 | (long) length << 16 | flags << 8 | type;
    }

    static int markOf(long header) {
        return (int) (header >>> 32);
    }

    static int lengthOf(long header) {
        return (int) header >>> 16;
    }

    static int flagsOf(long header) {
        return (int) header >>> 8 & 0xff;
    }

    static int typeOf(long header) {
        return (int) header & 0xff;
    }

    /** Returns the bytes that a frame of this length takes in a ring. */
    static int span(int length) {
        return (length + LINE - 1) & -LINE;
    }

    /** Returns what the {@link #MESSAGE} at an index says about itself. */
    static Envelope envelope(ByteBuffer memory, int at, long header) {
        int flags = flagsOf(header);
        return new Envelope()
                .set(
                        (flags & TAGGED) != 0,
                        memory.getLong(at + TAG),
                        (flags & HAS_DATA) != 0,
                        memory.getLong(at + DATA),
                        lengthOf(header) - SHORT);
    }

    static int status(Denial denial) {
        return DENIALS.indexOf(denial) + 1;
    }

    static Denial denial(int status) {
        Violation.unless(status >= 1 && status <= DENIALS.size(), "an unknown status", status);
        return DENIALS.get(status - 1);
    }

    static int atomicCode(Atomic atomic) {
        return atomic.operationCode() << 16 | atomic.type().code();
    }

    static Atomic atomic(int code) {
        Atomic atomic = Atomic.of(code >>> 16, code & 0xffff);
        if (atomic == null) {
            throw new Violation("an unknown atomic operation", code);
        }
        return atomic;
    }
}
