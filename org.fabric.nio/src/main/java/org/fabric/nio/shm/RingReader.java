package org.fabric.nio.shm;

import java.io.IOException;
import java.nio.ByteBuffer;
import org.fabric.nio.link.Link;

/** The reading end of one ring of a {@link Segment}. */
final class RingReader {
    private final Segment segment;
    private final int ring;
    private final int words;
    private final Link.Owner owner;
    private long head;

    RingReader(Segment segment, int ring, Link.Owner owner) {
        this.segment = segment;
        this.ring = ring;
        this.words = Segment.words(ring);
        this.owner = owner;
    }

    /** Any thread may call it. */
    long available() {
        long consumed = segment.get(words + Segment.HEAD);
        return segment.get(words + Segment.TAIL) - consumed;
    }

    int read(ByteBuffer target) throws IOException {
        long start = head;
        int unread;
        while (target.hasRemaining() && (unread = Segment.unread(head, segment.get(words + Segment.TAIL))) > 0) {
            // The writer moves the base only while the ring is empty, so this one belongs to these bytes.
            int index = Segment.index(head, segment.get(words + Segment.BASE));
            int length = Math.min(Math.min(unread, target.remaining()), Segment.contiguous(index));
            target.put(target.position(), segment.bytes, Segment.offset(ring, index), length);
            target.position(target.position() + length);
            head += length;
        }
        if (head != start) {
            release();
        }
        return (int) (head - start);
    }

    void arm() {
        if (segment.get(words + Segment.WAKE_READER) == 0) {
            segment.set(words + Segment.WAKE_READER, 1);
        }
    }

    private void release() {
        segment.set(words + Segment.HEAD, head);
        long wakeAt = segment.get(words + Segment.WAKE_WRITER_AT);
        if (wakeAt != 0 && head >= wakeAt && segment.compareAndSet(words + Segment.WAKE_WRITER_AT, wakeAt, 0)) {
            owner.ringPeer();
        }
    }
}
