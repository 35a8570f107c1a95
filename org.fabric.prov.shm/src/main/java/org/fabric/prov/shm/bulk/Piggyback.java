package org.fabric.prov.shm.bulk;

import java.util.function.BiPredicate;
import org.fabric.prov.shm.ring.BounceBuffer;
import org.fabric.prov.shm.ring.Frame;
import org.fabric.prov.shm.ring.RingWriter;
import org.fabric.util.libc.NativeFile;
import org.fabric.util.libc.Pages;
import org.fabric.util.memory.Payload;
import org.fabric.util.progress.Clock;

/**
 * Sends the bytes of a medium message along with its offer, in the request ring's bounce buffer. A receive that is waiting takes
 * them at once, which saves a round trip and most of the receiver's bookkeeping. Otherwise they are ignored, and the offer is an
 * ordinary one. Whether that pays depends on the application and the cores, so a {@link CopySelector} times offers with and without.
 *
 * <p>Such a frame has one line like any other offer. A share of the ring would make later offers wait for this side's next poll.
 */
public final class Piggyback {
    public static final int NOT_COPIED = -1;

    // The ways of an offer. Without its bytes is the selector's first, 0.
    public static final int NOT_TIMED = -1;
    private static final int WITH_BYTES = 1;

    /** The first way of a copy. On far cores the JDK's would lose every trial of piggybacking before it had been timed itself. */
    private static final int BY_LIBC = 0;

    /** The most bytes that may be unread. Other frames may take half of the buffer, and its end may go unused. */
    private static final int MAX_UNREAD = BounceBuffer.SIZE / 2 - Frame.MAX_PIGGYBACK;

    /** While offers overlap, the clock is read once in so many bytes. */
    private static final int TIMED_BYTES = 1 << 20;

    private final CopySelector selector = CopySelector.ofProtocols();
    private final CopyTimer copies;
    private final RingWriter ring;
    private final PayloadCopier copier;
    private final BounceBuffer bounce;
    private final BiPredicate<byte[], NativeFile> socket;
    private final Clock clock;

    // What may be unread is two batches, each of half the limit at most. The frames of the older one end at a position
    // in the ring.
    private int batchBytes;
    private long olderBatchEnd;

    /** Whether the clock runs, which it does until the latest offer is answered. An older one may wait for its receive for ever. */
    private boolean timing;

    private int latestId;

    // What has been answered since the clock was read.
    private long sinceNanos;
    private long answeredBytes;
    private int answeredWay;

    /** Takes what sends a packet and a file to the reader. */
    public Piggyback(RingWriter ring, PayloadCopier copier, BiPredicate<byte[], NativeFile> socket, Clock clock) {
        this.ring = ring;
        this.copier = copier;
        bounce = copier.bounceBuffer();
        this.socket = socket;
        this.clock = clock;
        copies = new CopyTimer(2, clock);
    }

    /** Returns whether a message is short enough, and in memory that is cheap to copy. */
    public static boolean suits(Payload message) {
        return message.length() <= Frame.MAX_PIGGYBACK
                && Pages.OVERCOMMITS
                && !message.isInFile()
                && !message.isOnDevice();
    }

    /** Starts to time the offer of a message that {@link #suits}, and returns its way for the two methods below. */
    public int start(int id) {
        latestId = id;
        if (!timing) {
            timing = true;
            sinceNanos = clock.nanoTime();
        } else if (answeredBytes >= TIMED_BYTES) {
            // Replies are read in bursts, so a time that ended among them would leave the next with none of the work.
            record();
        }
        return selector.way();
    }

    /** Returns where in the bounce buffer it has put the claimed frame's message, or {@link #NOT_COPIED} for the other way or a lack of room. */
    public int put(int way, Payload message) {
        int length = (int) message.length();
        if (way != WITH_BYTES || !bounce.isOpen() || !hasRoom(length)) {
            return NOT_COPIED;
        }
        copies.start(length);
        int index = copier.toBounceBuffer(copies.way() == BY_LIBC, message, 0, length);
        copies.stop(length);
        batchBytes += Frame.span(length);
        return message.hasFailed() ? NOT_COPIED : index;
    }

    /** Notes the reply to an offer. */
    public void answered(int id, int way, int length) {
        if (!timing) {
            return;
        }
        answeredWay = way;
        answeredBytes += length;
        if (id == latestId) {
            timing = false;
            record();
        }
    }

    private void record() {
        long now = clock.nanoTime();
        int before = selector.way();
        selector.record(answeredWay, answeredBytes, now - sinceNanos);
        sinceNanos = now;
        answeredBytes = 0;
        if (before != WITH_BYTES && selector.way() == WITH_BYTES) {
            bounce.offer(socket);
        }
    }

    private boolean hasRoom(int length) {
        if (batchBytes + Frame.span(length) <= MAX_UNREAD / 2) {
            return true;
        }
        if (!ring.hasConsumed(olderBatchEnd)) {
            return false;
        }
        olderBatchEnd = ring.position();
        batchBytes = 0;
        return true;
    }
}
