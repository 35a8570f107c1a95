package org.fabric.nio.shm;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.fabric.nio.link.Link;

/**
 * The writing end of one ring of a {@link Segment}. Whenever it finds the ring empty it returns to the start, so a
 * connection takes only as many blocks as it has bytes in flight. If it can get no more, it is <i>starved</i>: it waits until
 * the ring is empty, and so goes on with the memory that it has.
 */
final class RingWriter {
    /** A large write is published in pieces of this size, so that the reader copies out while the writer copies in. */
    private static final int PIECE = 32 << 10;

    /** A look at the head costs a cache miss, so the writer takes one only after this many bytes. */
    private static final int LOOK_INTERVAL = 2 << 10;

    private static final int[] NO_BLOCKS = {};

    private final Segment segment;
    private final BlockPool pool;
    private final int words;
    private final Link.Owner owner;
    private volatile int window = Segment.CAPACITY;
    private volatile boolean starved;

    private long tail;
    private long base;
    private long published;
    private long knownHead;
    private long tailAtLook;
    private long tailAtTrim;
    private int[] blocks = NO_BLOCKS;
    private int extent = Segment.INLINE;

    RingWriter(Segment segment, int ring, BlockPool pool, Link.Owner owner) {
        this.segment = segment;
        this.pool = pool;
        this.words = Segment.words(ring);
        this.owner = owner;
    }

    int write(ByteBuffer source) throws IOException {
        long start = tail;
        while (source.hasRemaining()) {
            int wanted = Math.min(source.remaining(), PIECE);
            if (tail - tailAtLook >= LOOK_INTERVAL
                    || tail - knownHead + wanted > window
                    || Segment.index(tail, base) + wanted > extent) {
                lookAtHead();
            }
            int index = Segment.index(tail, base);
            int length = Math.min(Math.min(wanted, window - (int) (tail - knownHead)), Segment.contiguous(index));
            if (length <= 0 || (index >= extent && !grow())) {
                break;
            }
            if (index < Segment.INLINE) {
                segment.bytes.put(words + Segment.FIRST_BYTES + index, source, source.position(), length);
            } else {
                int offset = Segment.poolOffset(blocks[index / BlockPool.BLOCK], index);
                pool.bytes.put(offset, source, source.position(), length);
            }
            source.position(source.position() + length);
            tail += length;
            if (tail - published >= PIECE) {
                flush();
            }
        }
        return (int) (tail - start);
    }

    private boolean grow() {
        int held = blocks.length;
        int block = pool.take(held);
        starved = block == BlockPool.NONE;
        if (starved) {
            return false;
        }
        blocks = Arrays.copyOf(blocks, held + 1);
        blocks[held] = block;
        segment.bytes.putChar(words + Segment.blockEntry(extent), (char) block);
        extent = blocks.length * BlockPool.BLOCK;
        return true;
    }

    void flush() {
        if (published != tail) {
            published = tail;
            segment.set(words + Segment.TAIL, tail);
            wakeReader();
        }
    }

    void wakeReader() {
        if (segment.get(words + Segment.WAKE_READER) != 0 && segment.compareAndSet(words + Segment.WAKE_READER, 1, 0)) {
            owner.ringPeer();
        }
    }

    /** Any thread may call it. */
    boolean isWritable() {
        return segment.get(words + Segment.HEAD) >= writableAt();
    }

    /** Any thread may call it. */
    boolean isEmpty() {
        return segment.get(words + Segment.HEAD) == segment.get(words + Segment.TAIL);
    }

    /** Any thread may call it. */
    void arm() {
        long head = writableAt();
        if (head > 0) {
            segment.set(words + Segment.WAKE_WRITER_AT, head);
        }
    }

    void limitWindow(int bytes) {
        window = Math.min(bytes, Segment.CAPACITY);
    }

    /** Frees the blocks if the ring is empty and has been nearly idle, and lets a starved writer try again. */
    void trim() {
        if (hasBlocks() && isEmpty() && (tail - tailAtTrim <= extent || pool.isFragmented())) {
            freeBlocks();
        }
        tailAtTrim = tail;
        if (starved) {
            starved = false;
            owner.linkChanged();
        }
    }

    boolean hasBlocks() {
        return blocks.length > 0;
    }

    /** The ring must be empty, or have no reader. */
    void freeBlocks() {
        if (hasBlocks()) {
            pool.giveBack(blocks);
            blocks = NO_BLOCKS;
            extent = Segment.INLINE;
            rewind();
        }
    }

    /** As in Linux, a third of the window must be free, so that a writer is not woken for every few bytes. */
    private long writableAt() {
        return segment.get(words + Segment.TAIL) - (starved ? 0 : window * 2L / 3);
    }

    private void lookAtHead() throws IOException {
        knownHead = segment.get(words + Segment.HEAD);
        tailAtLook = tail;
        if (Segment.unread(knownHead, tail) == 0) {
            rewind();
        }
    }

    private void rewind() {
        if (starved) {
            starved = false;
        }
        base = tail;
        segment.setRelease(words + Segment.BASE, base);
    }
}
