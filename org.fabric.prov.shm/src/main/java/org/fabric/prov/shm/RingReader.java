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
    private long reported;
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
    }

    /** Returns whether a frame is ready. It is the same frame until that is consumed. */
    boolean next() {
        return ready || look();
    }

    private boolean look() {
        while (true) {
            long word = (long) Bytes.LONG.getAcquire(memory, at);
            if (Frame.markOf(word) != Frame.mark(position)) {
                // The writer leaves a line that is not ready either cleared or as it was a lap ago.
                Violation.unless(
                        word == 0 || Frame.markOf(word) == Frame.mark(position - capacity),
                        "a damaged frame header",
                        word);
                return false;
            }
            header = word;
            int toEnd = start + capacity - at;
            Violation.unless(length() >= Frame.SHORT && length() <= toEnd, "an impossible frame length", length());
            if (type() != Frame.PADDING) {
                ready = true;
                return true;
            }
            Violation.unless(length() == toEnd, "padding before the end of the ring", length());
            consume();
        }
    }

    /** Gives the frame's room back. The writer hears of it once a quarter of the ring is free. */
    void consume() {
        ready = false;
        position += Frame.span(length());
        at = start + ((int) position & (capacity - 1));
        if (position - reported >= capacity / 4) {
            reported = position;
            Bytes.LONG.setRelease(memory, consumedAt, position);
            doorbell.ring();
        }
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
