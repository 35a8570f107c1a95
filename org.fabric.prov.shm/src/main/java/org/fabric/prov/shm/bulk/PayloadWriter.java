package org.fabric.prov.shm.bulk;

import java.nio.ByteBuffer;
import java.util.function.BiPredicate;
import org.fabric.prov.shm.ring.BounceBuffer;
import org.fabric.prov.shm.ring.Frame;
import org.fabric.prov.shm.ring.RingWriter;
import org.fabric.prov.shm.ring.Segment;
import org.fabric.prov.shm.ring.Statistics;
import org.fabric.util.libc.NativeFile;
import org.fabric.util.libc.Pages;
import org.fabric.util.memory.UserMemory;
import org.fabric.util.progress.Clock;

/**
 * Writes the frames of one ring that have a payload. The ring's lines are in the reader's cache, and the JDK's copy fetches each
 * before it overwrites it. There are two ways round that, and a {@link CopyTimer} finds out whether either pays, or both together:
 * a {@link BounceBuffer}, whose lines have left the reader's own cache, and {@linkplain PayloadCopier libc's copy}.
 */
public final class PayloadWriter {
    // The bits of a way.
    private static final int BOUNCED = 1;
    private static final int BY_LIBC = 2;

    /** Neither gains anything on a shorter payload. */
    public static final int MIN_LENGTH = 2 << 10;

    /**
     * The way that the timer knows as its first, to which its others are relative. Pieces start with libc's copy, as the receiver times streaming against the kernel's copy long before this has timed anything.
     */
    private final int firstWay;

    private final CopyTimer timer;
    private final PayloadCopier copier;
    private final RingWriter ring;
    private final BounceBuffer bounce;
    private final BiPredicate<byte[], NativeFile> socket;
    private final ByteBuffer memory;

    // Those of the frame that has been claimed.
    private boolean bounced;
    private int frameLength;

    /** Takes what sends a packet and a file to the reader. */
    public PayloadWriter(
            Segment segment,
            Segment.Ring layout,
            BiPredicate<byte[], NativeFile> socket,
            Clock clock,
            Statistics statistics) {
        this.socket = socket;
        firstWay = layout.start() == Segment.REQUESTS.start() ? 0 : BY_LIBC;
        timer = new CopyTimer((BOUNCED | BY_LIBC) + 1, clock);
        copier = new PayloadCopier(segment, layout, statistics);
        memory = segment.memory();
        ring = new RingWriter(segment, layout);
        bounce = segment.bounceBuffer(layout);
    }

    /** Returns whether a payload may go another way than by the JDK's copy through the ring. */
    static boolean isWorthTiming(int length) {
        return length >= MIN_LENGTH && Pages.OVERCOMMITS;
    }

    public PayloadCopier copier() {
        return copier;
    }

    /** Returns its ring, for the frames that have no payload or a short one. */
    public RingWriter ring() {
        return ring;
    }

    /** Returns whether the next payload goes to the bounce buffer, unless it is short. */
    public boolean bounces() {
        return (way() & BOUNCED) != 0 && bounce.isOpen();
    }

    /**
     * Claims a frame and copies its payload. Returns the frame's index, or {@link RingWriter#FULL}. The caller fills the first 32
     * bytes in, and then calls {@link #publish}.
     *
     * @param start where in the frame the payload starts, unless it is bounced
     */
    public int write(UserMemory from, long offset, int start, int length) {
        boolean choosing = isWorthTiming(length);
        bounced = choosing && bounces();
        frameLength = bounced ? bounce.frameLength(length) : start + length;
        int at = ring.claim(frameLength);
        if (at == RingWriter.FULL) {
            return at;
        }
        if (choosing) {
            copyTimed(from, offset, at, start, length);
        } else {
            from.copyTo(offset, memory, at + start, length);
        }
        return at;
    }

    public void publish(int type, int flags) {
        ring.publish(type, bounced ? flags | Frame.BOUNCED : flags, frameLength);
    }

    private int way() {
        return timer.way() ^ firstWay;
    }

    private void copyTimed(UserMemory from, long offset, int at, int start, int length) {
        from.countMoved(length);
        int way = way();
        boolean byLibc = (way & BY_LIBC) != 0;
        timer.start(length);
        if (bounced) {
            int index = copier.toBounceBuffer(byLibc, from, offset, length);
            memory.putInt(at + Frame.BOUNCE_LENGTH, length).putInt(at + Frame.BOUNCE_INDEX, index);
        } else {
            copier.toRing(byLibc, from, offset, at + start, length);
        }
        timer.stop(length);
        if (way() != way && (way() & BOUNCED) != 0) {
            bounce.offer(socket);
        }
    }
}
