package org.fabric.nio.shm;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.lang.ref.Reference;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * The layout of a link's shared memory. Each group of words has 128 bytes to itself, since processors fetch cache lines
 * in pairs. The two rings alternate in stripes, so that the pages which light traffic touches share one page table.
 *
 * <pre>
 *     0  marker offset + 1, or -1 once refused      8  echoed secret
 *   512  words of the client's ring              1024  words of the server's ring
 *   64K  stripe 0 of the client's ring           128K  stripe 0 of the server's ring, and so on
 *
 * words of a ring
 *     0  tail      8  base      16  state      24  TCP bytes + 1       by its writer
 *   128  head                                                          by its reader
 *   256  whether to wake the reader      264  the head at which to wake the writer, or 0
 * </pre>
 *
 * Head, tail and base count the bytes of the stream. The byte at {@code base} lies at the start of the ring.
 */
final class Segment {
    /** As much as Linux lets a TCP socket queue, so that programs which write before they read still get through. */
    static final int CAPACITY = 4 << 20;

    static final int STRIPE = 64 << 10;
    static final int SIZE = STRIPE + 2 * CAPACITY;

    static final int MARKER = 0;
    static final int ECHO = 8;

    static final int TAIL = 0;
    static final int BASE = 8;
    static final int STATE = 16;
    static final int MOVED_AT = 24;
    static final int HEAD = 128;
    static final int WAKE_READER = 256;
    static final int WAKE_WRITER_AT = 264;

    private static final VarHandle WORD = MethodHandles.byteBufferViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

    final ByteBuffer bytes;

    Segment(ByteBuffer bytes) {
        this.bytes = bytes;
    }

    /** Returns where the words of a ring start. The client writes ring 0, and the server ring 1. */
    static int words(int ring) {
        return 512 * (ring + 1);
    }

    /** Returns the index within a ring of a byte of the stream. */
    static int index(long position, long base) {
        return (int) (position - base) & (CAPACITY - 1);
    }

    /** Returns where an index of a ring lies in the segment. */
    static int offset(int ring, int index) {
        return (1 + ring) * STRIPE + index + (index & -STRIPE);
    }

    /** Returns how many bytes follow an index without a gap. */
    static int contiguous(int index) {
        return STRIPE - (index & (STRIPE - 1));
    }

    // The memory is unmapped once its view is unreachable, which a VarHandle's access does not prevent.

    long get(int word) {
        try {
            return (long) WORD.getVolatile(bytes, word);
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /** Stores a word ahead of every later load, so that the look at a wake-up request cannot pass it. */
    void set(int word, long value) {
        try {
            WORD.setVolatile(bytes, word, value);
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    void setRelease(int word, long value) {
        try {
            WORD.setRelease(bytes, word, value);
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    boolean compareAndSet(int word, long expected, long value) {
        try {
            return WORD.compareAndSet(bytes, word, expected, value);
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /** Returns the bytes between a head and a tail, one of which the peer wrote. */
    static int unread(long head, long tail) throws SocketException {
        long unread = tail - head;
        if (unread < 0 || unread > CAPACITY) {
            throw new SocketException("Connection reset: the peer has corrupted the shared memory");
        }
        return (int) unread;
    }
}
