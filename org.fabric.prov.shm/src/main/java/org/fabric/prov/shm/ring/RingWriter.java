package org.fabric.prov.shm.ring;

import java.nio.ByteBuffer;
import org.fabric.util.memory.Bytes;

/** The producing end of a ring: {@link #claim}, fill, {@link #publish}. */
public final class RingWriter {
    public static final int FULL = -1;

    /** The bytes that a stream of small messages asks for at a time. Twice as many were slower, and so were half. */
    private static final int GROUP = 8 * Frame.LINE;

    private final ByteBuffer memory;
    private final int start;
    private final int capacity;
    private final int consumedAt;
    private long position;
    private int at;

    /** The reader's last known progress. It is read again only when it does not suffice, as that is a cache miss. */
    private long consumed;

    /** A frame that ends by here is known to fit, in this lap. */
    private long clearUntil;

    /** Up to here, a line may start with payload of the lap before, which could pass for a ready mark. */
    private long dirtyUntil;

    public RingWriter(ByteBuffer memory, Segment.Ring ring) {
        this.memory = memory;
        start = ring.start();
        capacity = ring.capacity();
        consumedAt = ring.consumedAt();
        at = start;
    }

    /** Returns where in the segment a frame of this length can be written, or {@link #FULL}. It reserves nothing. */
    public int claim(int length) {
        return position + length <= clearUntil || makeRoom(length) ? at : FULL;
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

    public boolean hasRoom(int length) {
        int toEnd = capacity - offset(position);
        // The line after the frame must be free too, since publishing may clear it.
        long end = position + (length > toEnd ? toEnd : 0) + Frame.span(length) + Frame.LINE;
        return end - consumed <= capacity || end - refresh() <= capacity;
    }

    /** Makes the claimed frame visible to the reader. */
    public void publish(int type, int flags, int length) {
        long next = position + Frame.span(length);
        if (next < dirtyUntil) {
            memory.putLong(start + offset(next), 0);
        }
        if (length > Frame.LINE) {
            dirtyUntil = next + capacity;
        }
        Bytes.LONG.setRelease(memory, at, Frame.header(position, type, flags, length));
        position = next;
        at = start + offset(next);
        if (type == Frame.MESSAGE && length <= Frame.LINE && (next & (GROUP - 1)) == 0) {
            requestGroup();
        }
    }

    /**
     * Takes the next few lines out of the reader's cache, by a store to each. Stores in a row wait for their lines
     * together, where those of separate frames would each wait alone. Requests that wait for their replies only lose by
     * it.
     */
    private void requestGroup() {
        if (position + GROUP <= clearUntil) {
            for (int line = 0; line < GROUP; line += Frame.LINE) {
                memory.putLong(at + line + Frame.TAG, 0);
            }
        }
    }

    public long position() {
        return position;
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
