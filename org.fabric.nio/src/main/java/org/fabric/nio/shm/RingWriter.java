package org.fabric.nio.shm;

import java.io.IOException;
import java.nio.ByteBuffer;
import org.fabric.api.SharedMemory;
import org.fabric.nio.link.Link;

/**
 * The writing end of one ring of a {@link Segment}. Whenever it finds the ring empty it returns to the start, so a
 * connection whose reader keeps catching up touches few pages.
 */
final class RingWriter {
    /** A large write is published in pieces of this size, so that the reader copies out while the writer copies in. */
    private static final int PIECE = 32 << 10;

    /** A look at the head costs a cache miss, so the writer takes one only after this many bytes. */
    private static final int LOOK_INTERVAL = 2 << 10;

    private final Segment segment;
    private final int ring;
    private final int words;
    private final Link.Owner owner;
    private volatile int window = Segment.CAPACITY;

    private long tail;
    private long base;
    private long published;
    private long knownHead;
    private long tailAtLook;
    private long tailAtTrim;
    private int touched;

    RingWriter(Segment segment, int ring, Link.Owner owner) {
        this.segment = segment;
        this.ring = ring;
        this.words = Segment.words(ring);
        this.owner = owner;
    }

    int write(ByteBuffer source) throws IOException {
        long start = tail;
        while (source.hasRemaining()) {
            int wanted = Math.min(source.remaining(), PIECE);
            if (tail - tailAtLook >= LOOK_INTERVAL || tail - knownHead + wanted > window) {
                lookAtHead();
            }
            int index = Segment.index(tail, base);
            int length = Math.min(Math.min(wanted, window - (int) (tail - knownHead)), Segment.contiguous(index));
            if (length <= 0) {
                break;
            }
            segment.bytes.put(Segment.offset(ring, index), source, source.position(), length);
            source.position(source.position() + length);
            tail += length;
            touched = Math.max(touched, index + length);
            if (tail - published >= PIECE) {
                flush();
            }
        }
        return (int) (tail - start);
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

    /** Frees the ring's pages if it is empty and has been nearly idle. Returns whether it still has any. */
    boolean trim(SharedMemory memory) {
        if (tail - tailAtTrim <= touched && isEmpty()) {
            for (int index = 0; index < touched; index += Segment.STRIPE) {
                memory.discard(Segment.offset(ring, index), Segment.STRIPE);
            }
            touched = 0;
            rewind();
        }
        tailAtTrim = tail;
        return touched > 0;
    }

    /** As in Linux, a third of the window must be free, so that a writer is not woken for every few bytes. */
    private long writableAt() {
        return segment.get(words + Segment.TAIL) - window * 2L / 3;
    }

    private void lookAtHead() throws IOException {
        knownHead = segment.get(words + Segment.HEAD);
        tailAtLook = tail;
        if (Segment.unread(knownHead, tail) == 0) {
            rewind();
        }
    }

    private void rewind() {
        base = tail;
        segment.setRelease(words + Segment.BASE, base);
    }
}
