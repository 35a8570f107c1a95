package org.fabric.prov.shm.ring;

import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.LongBuffer;
import org.fabric.util.memory.Bytes;

/**
 * The consuming end of a ring: {@link #next}, read, {@link #consume}. The peer can change a frame at any time, so read
 * each field once, and check it.
 */
public final class RingReader {
    private static final int WORDS_PER_LINE = Frame.LINE / Long.BYTES;

    private final ByteBuffer memory;
    private final LongBuffer words;
    private final int start;
    private final int end;
    private final int capacity;
    private final int consumedAt;
    private final Doorbell doorbell;
    private long position;
    private long reportAt;
    private long header;
    private int at;
    private boolean ready;

    public RingReader(Segment segment, Segment.Ring ring, Doorbell doorbell) {
        memory = segment.memory();
        words = segment.words();
        this.doorbell = doorbell;
        start = ring.start();
        end = ring.end();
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
        long word = getLong(Frame.HEADER);
        VarHandle.acquireFence();
        if (Frame.markOf(word) != Frame.mark(position)) {
            // The writer leaves a line that is not ready either cleared or as it was a lap ago.
            if (Frame.markOf(word) != Frame.mark(position - capacity) && word != 0) {
                throw Violations.of("a damaged frame header", word);
            }
            return false;
        }
        header = word;
        int length = Frame.lengthOf(word);
        if (length < Frame.SHORT || length > end - at) {
            throw Violations.of("an impossible frame length", length);
        }
        ready = Frame.typeOf(word) != Frame.PADDING;
        return ready || skipPadding();
    }

    /**
     * Looks for the next frame so many times, and returns its header unchecked, or 0. The caller must have no ready frame. The pauses leave a writer
     * that has {@linkplain RingWriter#prefetchLine prefetched} the line more time to fill it, which saves a tenth on far cores.
     */
    public long awaitHeader(int looks) {
        int mark = Frame.mark(position);
        int index = Segment.word(at);
        for (int i = 0; i < looks; i++) {
            long word = words.get(index);
            VarHandle.acquireFence();
            if (Frame.markOf(word) == mark) {
                return word;
            }
            Thread.onSpinWait();
        }
        return 0;
    }

    private boolean skipPadding() {
        Violations.unless(at > start && at + length() == end, "misplaced padding", length());
        consume();
        return look();
    }

    /** Gives the frame's room back. The writer hears of it once a quarter of the ring is free. */
    public void consume() {
        advance(Frame.span(length()));
    }

    /** Counts a bounced payload as room in the ring, so that the writer hears of a slow reader's progress as often as without. */
    public void count(FramePayload payload) {
        reportAt -= payload.isBounced() ? payload.length() : 0;
    }

    /** Gives back the room of the ready frame and those behind it, all of one line each. */
    public void consumeLines(int count) {
        advance(count * Frame.LINE);
    }

    /**
     * Returns how many frames in a row, from the ready one on and in this lap, are ready and have its type, flags and length.
     * It must have one line. No address here depends on a load, so the processor fetches many lines at once.
     */
    public int countAlike(int limit) {
        int first = Segment.word(at);
        int stop = Segment.word(Math.min(at + limit * Frame.LINE, end));
        int line = first + WORDS_PER_LINE;
        long expected = Frame.nextLine(header);
        while (line != stop && words.get(line) == expected) {
            line += WORDS_PER_LINE;
            expected = Frame.nextLine(expected);
        }
        // One fence for all, since one in the loop would have the buffer checked anew for each line.
        VarHandle.acquireFence();
        return (line - first) / WORDS_PER_LINE;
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
        return words.get(Segment.word(at) + Segment.word(field));
    }

    public int getInt(int field) {
        return memory.getInt(at + field);
    }
}
