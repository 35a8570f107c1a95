package org.fabric.prov.shm;

import java.nio.ByteBuffer;
import org.fabric.util.memory.Bytes;

/**
 * The consuming end of a ring: {@link #next}, read, {@link #consume}. The peer can change a frame at any time, so read
 * each field once, and check it.
 */
final class RingReader {
    private final ByteBuffer memory;
    private final int start;
    private final int capacity;
    private final int consumedAt;
    private final Doorbell doorbell;
    private long position;
    private long reportAt;
    private long header;
    private int at;
    private boolean ready;

    RingReader(ByteBuffer memory, Segment.Ring ring, Doorbell doorbell) {
        this.memory = memory;
        this.doorbell = doorbell;
        start = ring.start();
        capacity = ring.capacity();
        consumedAt = ring.consumedAt();
        at = start;
        reportAt = capacity / 4;
    }

    /** Returns whether a frame is ready. It is the same frame until that is consumed. */
    boolean next() {
        return ready || look();
    }

    private boolean look() {
        long word = (long) Bytes.LONG.getAcquire(memory, at);
        if (Frame.markOf(word) != Frame.mark(position)) {
            // The writer leaves a line that is not ready either cleared or as it was a lap ago.
            if (Frame.markOf(word) != Frame.mark(position - capacity) && word != 0) {
                throw new Violation("a damaged frame header", word);
            }
            return false;
        }
        header = word;
        int length = Frame.lengthOf(word);
        if (length < Frame.SHORT || length > start + capacity - at) {
            throw new Violation("an impossible frame length", length);
        }
        ready = Frame.typeOf(word) != Frame.PADDING;
        return ready || skipPadding();
    }

    private boolean skipPadding() {
        Violation.unless(at > start && at + length() == start + capacity, "misplaced padding", length());
        consume();
        return look();
    }

    /** Gives the frame's room back. The writer hears of it once a quarter of the ring is free. */
    void consume() {
        ready = false;
        position += Frame.span(length());
        at = start + ((int) position & (capacity - 1));
        if (position >= reportAt) {
            report();
        }
    }

    private void report() {
        reportAt = position + capacity / 4;
        Bytes.LONG.setRelease(memory, consumedAt, position);
        doorbell.ring();
    }

    /** Tells the writer of no further progress, since it takes what has been reported for served. */
    void stopReporting() {
        reportAt = Long.MAX_VALUE;
    }

    long header() {
        return header;
    }

    long position() {
        return position;
    }

    int type() {
        return Frame.typeOf(header);
    }

    boolean has(int flag) {
        return (Frame.flagsOf(header) & flag) != 0;
    }

    int length() {
        return Frame.lengthOf(header);
    }

    /** Returns where in the segment the frame is. */
    int at() {
        return at;
    }

    /** Returns a field of the first line, all of which lies in the ring whatever the frame's length. */
    long getLong(int field) {
        return memory.getLong(at + field);
    }

    int getInt(int field) {
        return memory.getInt(at + field);
    }
}
