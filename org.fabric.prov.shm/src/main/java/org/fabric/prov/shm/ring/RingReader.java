package org.fabric.prov.shm.ring;

import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.LongBuffer;
import org.fabric.util.libc.Libc;
import org.fabric.util.memory.Bytes;

/**
 * The consuming end of a ring: {@link #next}, read, {@link #consume}. The peer can change a frame at any time, so read
 * each field once, and check it.
 */
public final class RingReader {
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
        if (!Frame.fits(word, end - at)) {
            throw Violations.of("an impossible frame length or position", length());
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
        Violations.unless(
                Frame.isCompact(header) || (at > start && at + length() == end), "misplaced padding", length());
        consume();
        return look();
    }

    /** Gives the frame's room back. The writer hears of it once a quarter of the ring is free. */
    public void consume() {
        consume(Frame.spanOf(header));
    }

    /** Counts a bounced payload as room in the ring, so that the writer hears of a slow reader's progress as often as without. */
    public void count(FramePayload payload) {
        reportAt -= payload.isBounced() ? payload.length() : 0;
    }

    /** Gives back the room of frames from the next one on, which take so many bytes together. */
    public void consume(int bytes) {
        ready = false;
        position += bytes;
        at = start + ((int) position & (capacity - 1));
        if (position >= reportAt) {
            report();
        }
    }

    /**
     * Returns how many frames in a row, from the ready one on and in this lap, are ready and have its type, flags and length.
     * No address here depends on a load, so the processor fetches many lines at once.
     */
    public int countAlike(int span, int limit) {
        int step = Segment.word(span);
        int first = Segment.word(at);
        int last = Segment.word(Math.min(at + limit * span, end) - span);
        int next = first + step;
        long expected = Frame.moved(header, span);
        while (next <= last && words.get(next) == expected) {
            // Only a ready frame vouches that the next header is not stale payload.
            // x86 keeps loads in order, and the JIT does not move one of native memory ahead of the test that guards
            // it.
            if (!Libc.X86_64) {
                VarHandle.loadLoadFence();
            }
            next += step;
            expected = Frame.moved(expected, span);
        }
        // A fence in the loop has the buffer checked anew for each frame.
        VarHandle.acquireFence();
        return (next - first) / step;
    }

    private void report() {
        reportAt = position + capacity / 4;
        // The writer reuses whole lines, and accepts no other position.
        Bytes.LONG.setRelease(memory, consumedAt, position & -Frame.LINE);
        doorbell.ring();
    }

    /** Tells the writer of no further progress, since it takes what has been reported for served. */
    public void stopReporting() {
        reportAt = Long.MAX_VALUE;
    }

    /** Returns whether the next frame lies in the second half of a line. */
    public boolean isMidLine() {
        return (at & Frame.HALF_LINE) != 0;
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

    /** Returns a field of the first 64 bytes. It may lie beyond a short frame, but never beyond the segment. */
    public long getLong(int field) {
        return words.get(Segment.word(at) + Segment.word(field));
    }

    public int getInt(int field) {
        return memory.getInt(at + field);
    }
}
