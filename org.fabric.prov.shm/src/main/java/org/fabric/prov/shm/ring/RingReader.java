package org.fabric.prov.shm.ring;

import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import org.fabric.util.endpoint.MessageBatch;
import org.fabric.util.memory.Bytes;

/**
 * The consuming end of a ring: {@link #next}, read, {@link #consume}. The peer can change a frame at any time, so read
 * each field once, and check it.
 */
public final class RingReader {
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

    public RingReader(ByteBuffer memory, Segment.Ring ring, Doorbell doorbell) {
        this.memory = memory;
        this.doorbell = doorbell;
        start = ring.start();
        capacity = ring.capacity();
        consumedAt = ring.consumedAt();
        at = start;
        reportAt = capacity / 4;
    }

    /** Returns whether a frame is ready. It is the same frame until that is consumed. */
    public boolean next() {
        return ready || look();
    }

    private boolean look() {
        long word = (long) Bytes.LONG.getAcquire(memory, at);
        if (Frame.markOf(word) != Frame.mark(position)) {
            // The writer leaves a line that is not ready either cleared or as it was a lap ago.
            if (Frame.markOf(word) != Frame.mark(position - capacity) && word != 0) {
                throw Violations.of("a damaged frame header", word);
            }
            return false;
        }
        header = word;
        int length = Frame.lengthOf(word);
        if (length < Frame.SHORT || length > start + capacity - at) {
            throw Violations.of("an impossible frame length", length);
        }
        ready = Frame.typeOf(word) != Frame.PADDING;
        return ready || skipPadding();
    }

    private boolean skipPadding() {
        Violations.unless(at > start && at + length() == start + capacity, "misplaced padding", length());
        consume();
        return look();
    }

    /** Gives the frame's room back. The writer hears of it once a quarter of the ring is free. */
    public void consume() {
        advance(Frame.span(length()));
    }

    /**
     * Describes the plain messages of one line each that are ready from here on, in this lap, and returns their number.
     * A frame of another kind ends them, and is left for {@link #next} to check.
     */
    public int readSmallMessages(MessageBatch batch) {
        ByteBuffer ring = memory;
        int first = at;
        int limit = Math.min(MessageBatch.CAPACITY, (start + capacity - first) / Frame.LINE);
        int count = 0;
        // This loop is short and its addresses depend on no load, so the processor fetches many lines at once.
        while (count < limit
                && Frame.markOf(ring.getLong(first + count * Frame.LINE))
                        == Frame.mark(position + (long) count * Frame.LINE)) {
            count++;
        }
        VarHandle.acquireFence();
        for (int i = 0; i < count; i++) {
            int frame = first + i * Frame.LINE;
            long word = ring.getLong(frame);
            // The loads above were not ordered, so one may have seen payload of the lap before that looked like a mark.
            if (!Frame.isSmallMessage(word) || Frame.markOf(word) != Frame.mark(position + (long) i * Frame.LINE)) {
                return i;
            }
            boolean tagged = (Frame.flagsOf(word) & Frame.TAGGED) != 0;
            batch.set(
                    i,
                    tagged,
                    ring.getLong(frame + Frame.TAG),
                    frame + Frame.SHORT,
                    Frame.lengthOf(word) - Frame.SHORT);
        }
        return count;
    }

    /** Gives back the room of the first messages that {@link #readSmallMessages} has described. */
    public void consumeSmallMessages(int count) {
        advance(count * Frame.LINE);
    }

    private void advance(int bytes) {
        ready = false;
        position += bytes;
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
    public void stopReporting() {
        reportAt = Long.MAX_VALUE;
    }

    public long header() {
        return header;
    }

    public long position() {
        return position;
    }

    public int type() {
        return Frame.typeOf(header);
    }

    public boolean has(int flag) {
        return (Frame.flagsOf(header) & flag) != 0;
    }

    public int length() {
        return Frame.lengthOf(header);
    }

    /** Returns where in the segment the frame is. */
    public int at() {
        return at;
    }

    /** Returns a field of the first line, all of which lies in the ring whatever the frame's length. */
    public long getLong(int field) {
        return memory.getLong(at + field);
    }

    public int getInt(int field) {
        return memory.getInt(at + field);
    }
}
