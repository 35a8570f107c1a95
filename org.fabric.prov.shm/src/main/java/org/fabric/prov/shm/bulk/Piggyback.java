package org.fabric.prov.shm.bulk;

import java.util.function.BiPredicate;
import org.fabric.prov.shm.ring.BounceBuffer;
import org.fabric.prov.shm.ring.Frame;
import org.fabric.prov.shm.ring.RingWriter;
import org.fabric.prov.shm.ring.Statistic;
import org.fabric.prov.shm.ring.Statistics;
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
    public static final int NONE = -1;

    /** The way of an offer whose bytes go along. */
    private static final int WITH_BYTES = 1;

    /** The most bytes that may be unread. Other frames may take half of the buffer, and its end may go unused. */
    private static final int MAX_UNREAD = BounceBuffer.SIZE / 2 - Frame.MAX_PIGGYBACK;

    /** While offers overlap, the clock is read once in so many bytes. */
    private static final int TIMED_BYTES = 1 << 20;

    private final CopySelector selector = new CopySelector(2);
    private final RingWriter ring;
    private final BounceBuffer bounce;
    private final BiPredicate<byte[], NativeFile> socket;
    private final Clock clock;
    private final Statistics statistics;

    // What may be unread is two batches, each of half the limit at most. The frames of the older one end at a position
    // in the ring.
    private int batchBytes;
    private long olderBatchEnd;

    private int unanswered;

    // What has been answered since the clock was read.
    private long sinceNanos;
    private long answeredBytes;
    private int answeredWay;

    /** Takes what sends a packet and a file to the reader. */
    public Piggyback(
            RingWriter ring,
            BounceBuffer bounce,
            BiPredicate<byte[], NativeFile> socket,
            Clock clock,
            Statistics statistics) {
        this.ring = ring;
        this.bounce = bounce;
        this.socket = socket;
        this.clock = clock;
        this.statistics = statistics;
    }

    /** Returns whether a message is short enough, and in memory that is cheap to copy. */
    public static boolean suits(Payload message) {
        return message.length() <= Frame.MAX_PIGGYBACK
                && Pages.OVERCOMMITS
                && !message.isInFile()
                && !message.isOnDevice();
    }

    /** Starts to time the offer of a message that {@link #suits}, and returns its way for the two methods below. */
    public int start() {
        if (unanswered++ == 0) {
            sinceNanos = clock.nanoTime();
        } else if (answeredBytes >= TIMED_BYTES) {
            // Replies are read in bursts, so a time that ended among them would leave the next with none of the work.
            record();
        }
        return selector.way();
    }

    /** Copies the message of the claimed frame if its way is to and there is room. Returns its index in the bounce buffer, or {@link #NONE}. */
    public int put(int way, Payload message) {
        int length = (int) message.length();
        if (way != WITH_BYTES || !bounce.isOpen() || !hasRoom(length)) {
            return NONE;
        }
        int index = bounce.put(message, 0, length);
        batchBytes += Frame.span(length);
        statistics.add(Statistic.COPIES_BOUNCED, 1);
        return message.hasFailed() ? NONE : index;
    }

    /** Notes the reply to an offer. Only the time in which some offer is unanswered counts. */
    public void answered(int way, int length) {
        answeredWay = way;
        answeredBytes += length;
        if (--unanswered == 0) {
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
        if (ring.refresh() < olderBatchEnd) {
            return false;
        }
        olderBatchEnd = ring.position();
        batchBytes = 0;
        return true;
    }
}
