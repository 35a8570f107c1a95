package org.fabric.prov.shm.ring;

import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.LongBuffer;
import org.fabric.util.memory.Bytes;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.memory.WordCopy;

/**
 * The producing end of a ring: {@link #claim}, fill, {@link #publish}.
 *
 * <p>A free line is still in the reader's cache, and a store must wait until it has been taken from there. That is about half of a
 * message's latency, so the writer <i>prefetches</i> the lines that it expects to need. For the same reason a stream of short messages
 * goes in compact frames, two to a line. A conversation does not: a longer frame must start on a line, so its reader would first have to
 * fetch the padding of the half before it.
 */
public final class RingWriter {
    public static final int FULL = -1;

    /** The short messages whose lines a stream prefetches at a time. Twice as many were slower, and so were half. */
    private static final int GROUP = 8;

    /** Frames are a <i>burst</i> once they have taken this many bytes since the last {@link #expectAnswer}. */
    private static final int MIN_BURST = 2 * Frame.LINE;

    private final ByteBuffer memory;
    private final LongBuffer words;
    private final int start;
    private final int capacity;
    private final int consumedAt;
    private long position;

    /** Where that is in the segment. At the end of a lap, it wraps only with the next claim. */
    private int at;

    /** The reader's last known progress. It is read again only when it does not suffice, as that is a cache miss. */
    private long consumed;

    /** A frame that ends by here is known to fit, in this lap. */
    private long clearUntil;

    /** Up to here, a line may start with payload of the lap before, which could pass for a ready mark. Its second half always may. */
    private long dirtyUntil;

    /** The length of the last frame that was not compact, or 0 after {@link #prefetchLine}. */
    private int lastLength;

    /** The position at the last {@link #expectAnswer}. */
    private long waitedAt;

    /** Whether short messages go in compact frames. Only then can the position be in the middle of a line. */
    private boolean compacting;

    public RingWriter(Segment segment, Segment.Ring ring) {
        memory = segment.memory();
        words = segment.words();
        start = ring.start();
        capacity = ring.capacity();
        consumedAt = ring.consumedAt();
        at = start;
    }

    /** Returns where in the segment a frame of this length can be written, or {@link #FULL}. Either way it may pad the line or the lap, but reserves nothing. */
    public int claim(int length) {
        return tryClaim(length) ? at : FULL;
    }

    /** Claims a frame of one line, or returns false if the ring is full. */
    public boolean claimLine() {
        return tryClaim(Frame.LINE);
    }

    /** Claims a compact frame. Returns false outside a stream of short messages, or if the ring is full. */
    public boolean claimCompact() {
        // A line is clear as a whole, so its second half never has to make room.
        return compacting && (position < clearUntil || makeRoom(Frame.LINE));
    }

    private boolean isMidLine() {
        return (at & Frame.HALF_LINE) != 0;
    }

    private boolean tryClaim(int length) {
        if (compacting) {
            stopCompacting();
        }
        return position + length <= clearUntil || makeRoom(length);
    }

    private void stopCompacting() {
        compacting = false;
        if (isMidLine()) {
            commit(Frame.header(position, Frame.PADDING, Frame.COMPACT, Frame.HALF_LINE), Frame.HALF_LINE);
        }
    }

    private boolean makeRoom(int length) {
        if (!hasRoom(length)) {
            return false;
        }
        int toEnd = capacity - offset(position);
        if (length > toEnd) {
            publish(Frame.PADDING, 0, toEnd);
        }
        at = start + offset(position);
        clearUntil = Math.min(position - offset(position), consumed - Frame.LINE) + capacity;
        return true;
    }

    public boolean hasRoom(int length) {
        long from = position + (position & Frame.HALF_LINE);
        int toEnd = capacity - offset(from);
        // The line after the frame must be free too, since publishing may clear it.
        long end = from + (length > toEnd ? toEnd : 0) + Frame.span(length) + Frame.LINE;
        return end - consumed <= capacity || end - refresh() <= capacity;
    }

    /** Sets a field of the claimed frame. */
    public void putLong(int field, long value) {
        words.put(Segment.word(at) + Segment.word(field), value);
    }

    /** Makes the claimed frame visible to the reader. */
    public void publish(int type, int flags, int length) {
        commit(Frame.header(position, type, flags, length), Frame.span(length));
        lastLength = length;
        if (length > Frame.LINE) {
            dirtyUntil = position + capacity;
        } else if (type == Frame.MESSAGE) {
            prefetchGroup(Frame.LINE);
        }
    }

    /** Copies a message that {@linkplain WordCopy#suits suits} into the claimed line, and publishes that. */
    public void publishLine(int flags, HostBuffer from, long offset, int length) {
        WordCopy.out(from, offset, words, Segment.word(at) + Segment.word(Frame.SHORT), length);
        commit(Frame.header(position, Frame.MESSAGE, flags, Frame.SHORT + length), Frame.LINE);
        compacting = length <= Frame.MAX_COMPACT && position - waitedAt >= MIN_BURST;
        lastLength = Frame.LINE;
        prefetchGroup(Frame.LINE);
    }

    /** Does the same with the claimed compact frame. */
    public void publishCompact(int flags, HostBuffer from, long offset, int length) {
        WordCopy.out(from, offset, words, Segment.word(at) + Segment.word(Frame.COMPACT_PAYLOAD), length);
        commit(
                Frame.header(position, Frame.MESSAGE, flags | Frame.COMPACT, Frame.COMPACT_PAYLOAD + length),
                Frame.HALF_LINE);
        prefetchGroup(Frame.HALF_LINE);
    }

    private void commit(long header, int span) {
        int first = Segment.word(at);
        position += span;
        at += span;
        if (isMidLine() || position < dirtyUntil) {
            words.put(Segment.word(start + offset(position)), 0);
        }
        VarHandle.releaseFence();
        words.put(first, header);
    }

    /**
     * Prefetches the next line, once after each frame of one line. The reader polls that line, and so takes it back unless the frame
     * follows within the time that a line needs to cross.
     */
    public void prefetchLine() {
        if (lastLength > 0 && lastLength <= Frame.LINE && position + Frame.LINE <= clearUntil) {
            lastLength = 0;
            prefetch(0, Frame.LINE);
        }
    }

    /**
     * For a writer that waits for an answer. If it has published just one frame since it last did, this prefetches the lines of
     * another as long, except the first, which the reader polls. Where that frame would not fit, it pads the lap now. In a stream, a
     * prefetch would cost a fifth of the bandwidth on far cores. The wait also ends a stream of compact frames, unless they
     * have come in a burst or have left half a line open.
     */
    public void expectAnswer() {
        int length = lastLength;
        if (length > Frame.LINE && position == waitedAt + Frame.span(length) && claim(length) != FULL) {
            prefetch(Frame.LINE, length);
        }
        compacting &= isMidLine() || position - waitedAt >= MIN_BURST;
        waitedAt = position;
    }

    /**
     * Prefetches the lines of the next few small messages. Stores in a row wait for their lines together, where those of separate
     * frames would each wait alone. Requests that wait for their replies only lose by it.
     */
    private void prefetchGroup(int span) {
        int bytes = GROUP * span;
        if ((at & (bytes - 1)) == 0 && position + bytes <= clearUntil) {
            prefetch(0, bytes);
        }
    }

    /** Java has no prefetch instruction, so this stores to each line, beside the word that may be taken for a header. */
    private void prefetch(int from, int to) {
        for (int line = from; line < to; line += Frame.LINE) {
            putLong(line + Frame.TAG, 0);
        }
    }

    public long position() {
        return position;
    }

    /** Returns whether the reader has come to a position. It never throws, and leaves an impossible claim for {@link #refresh} to find. */
    public boolean hasConsumed(long streamPosition) {
        long reported = (long) Bytes.LONG.getAcquire(memory, consumedAt);
        return reported >= streamPosition && reported <= position;
    }

    /** Returns how far the reader says that it has come. */
    public long refresh() {
        long reported = (long) Bytes.LONG.getAcquire(memory, consumedAt);
        Violations.unless(
                reported >= consumed && reported <= position && reported % Frame.LINE == 0,
                "an impossible ring position",
                reported);
        consumed = reported;
        return reported;
    }

    private int offset(long streamPosition) {
        return (int) streamPosition & (capacity - 1);
    }
}
