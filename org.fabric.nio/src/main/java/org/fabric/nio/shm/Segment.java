package org.fabric.nio.shm;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.lang.ref.Reference;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * The layout of the one page that a link has to itself. Each group of words has 128 bytes, since processors fetch cache lines
 * in pairs. A ring's first bytes lie in the page, and the others in blocks of its writer's {@link BlockPool}.
 *
 * <pre>
 *     0  marker offset + 1, or -1 once refused      8  echoed secret
 *   256  the client's ring                       2176  the server's ring
 *
 * a ring
 *     0  tail      8  base      16  state      24  TCP bytes + 1       by its writer
 *   128  head                                                          by its reader
 *   256  whether to wake the reader      264  the head at which to wake the writer, or 0
 *   384  the numbers of its blocks, in two bytes each                  by its writer
 *   896  its first 1024 bytes
 * </pre>
 *
 * Head, tail and base count the bytes of the stream. The byte at {@code base} lies at the start of the ring.
 */
final class Segment {
    static final int SIZE = 4096;

    /** As much as Linux lets a TCP socket queue, so that programs which write before they read still get through. */
    static final int CAPACITY = 4 << 20;

    static final int INLINE = 1024;

    static final int MARKER = 0;
    static final int ECHO = 8;

    static final int TAIL = 0;
    static final int BASE = 8;
    static final int STATE = 16;
    static final int MOVED_AT = 24;
    static final int HEAD = 128;
    static final int WAKE_READER = 256;
    static final int WAKE_WRITER_AT = 264;
    static final int BLOCK_TABLE = 384;
    static final int FIRST_BYTES = 896;

    private static final VarHandle WORD = MethodHandles.byteBufferViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

    final ByteBuffer bytes;

    Segment(ByteBuffer bytes) {
        this.bytes = bytes.order(ByteOrder.LITTLE_ENDIAN);
    }

    /** Returns where the words of a ring start. The client writes ring 0, and the server ring 1. */
    static int words(int ring) {
        return 256 + ring * (FIRST_BYTES + INLINE);
    }

    /** Returns the index within a ring of a byte of the stream. */
    static int index(long position, long base) {
        return (int) (position - base) & (CAPACITY - 1);
    }

    /** Returns where the number of the block for an index of a ring lies, among the ring's words. */
    static int blockEntry(int index) {
        return BLOCK_TABLE + index / BlockPool.BLOCK * Character.BYTES;
    }

    /** Returns where an index of a ring lies in the pool, given its block. */
    static int poolOffset(int block, int index) {
        return block * BlockPool.BLOCK + index % BlockPool.BLOCK;
    }

    /** Returns how many bytes follow an index without a gap. */
    static int contiguous(int index) {
        return index < INLINE ? INLINE - index : BlockPool.BLOCK - index % BlockPool.BLOCK;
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
