package org.fabric.prov.shm;

import java.nio.ByteBuffer;
import org.fabric.util.memory.Bytes;

/** The producing end of a ring: {@link #claim}, fill, {@link #publish}. */
sealed class RingWriter permits RequestEncoder {
    static final int FULL = -1;

    final ByteBuffer memory;
    private final int start;
    private final int capacity;
    private final int consumedAt;
    private long position;

    /** The reader's last known progress. It is read again only when it does not suffice, as that is a cache miss. */
    private long consumed;

    /** A frame that ends by here is known to fit, in this lap. */
    private long clearUntil;

    /** Up to here, a line may start with payload of the lap before, which could pass for a ready mark. */
    private long dirtyUntil;

    RingWriter(ByteBuffer memory, Segment.Ring ring) {
        this.memory = memory;
        start = ring.start();
        capacity = ring.capacity();
        consumedAt = ring.consumedAt();
    }

    /** Returns where in the segment a frame of this length can be written, or {@link #FULL}. It reserves nothing. */
    final int claim(int length) {
        return position + length <= clearUntil || makeRoom(length) ? start + offset(position) : FULL;
    }

    private boolean makeRoom(int length) {
        if (!hasRoom(length)) {
            return false;
        }
        int toEnd = capacity - offset(position);
        if (length > toEnd) {
            publish(Frame.PADDING, 0, toEnd);
        }
        clearUntil = Math.min(position - offset(position), consumed - Frame.LINE) + capacity;
        return true;
    }

    final boolean hasRoom(int length) {
        int toEnd = capacity - offset(position);
        // The line after the frame must be free too, since publishing may clear it.
        long end = position + (length > toEnd ? toEnd : 0) + Frame.span(length) + Frame.LINE;
        return end - consumed <= capacity || end - refresh() <= capacity;
    }

    /** Makes the claimed frame visible to the reader. */
    final void publish(int type, int flags, int length) {
        long next = position + Frame.span(length);
        if (next < dirtyUntil) {
            memory.putLong(start + offset(next), 0);
        }
        if (length > Frame.LINE) {
            dirtyUntil = next + capacity;
        }
        Bytes.LONG.setRelease(memory, start + offset(position), Frame.header(position, type, flags, length));
        position = next;
    }

    final long position() {
        return position;
    }

    /** Returns how far the reader says that it has come. */
    final long refresh() {
        long reported = (long) Bytes.LONG.getAcquire(memory, consumedAt);
        Violation.unless(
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
