package org.fabric.prov.shm.bulk;

import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.util.function.BiPredicate;
import org.fabric.prov.shm.ring.BounceBuffer;
import org.fabric.prov.shm.ring.Frame;
import org.fabric.prov.shm.ring.RingWriter;
import org.fabric.prov.shm.ring.Segment;
import org.fabric.prov.shm.ring.Statistic;
import org.fabric.prov.shm.ring.Statistics;
import org.fabric.util.libc.NativeFile;
import org.fabric.util.libc.Pages;
import org.fabric.util.memory.ByteSource;
import org.fabric.util.progress.Clock;

/**
 * Writes the frames of one ring that have a payload. The ring's lines are in the reader's cache, and the JDK's copy
 * fetches each before it overwrites it. There are two ways round that, and a {@link CopySelector} finds out whether either pays:
 *
 * <ul>
 *   <li>A {@link BounceBuffer}, whose lines have left the reader's own cache. It wins where the two cores share a cache.
 *   <li>libc's copy, which on many processors overwrites a line without fetching it. A fault in it would crash the JVM, and
 *       the application's memory can move or vanish. So the JDK copies to a <i>stage</i> that stays in this core's cache, and
 *       libc from there. It wins where the cores are far apart.
 * </ul>
 */
public final class PayloadWriter {
    // The ways after the plain copy into the ring.
    private static final int BOUNCED = 1;
    private static final int STAGED = 2;

    /** Neither way gains anything on a shorter payload. */
    public static final int MIN_LENGTH = 2 << 10;

    /** One copy is timed in so many bytes. These are 17 pieces, so that each place in a message of a round size gets its turn. */
    private static final int TIMED_EVERY = 17 * Frame.MAX_PIECE;

    private final CopySelector selector = new CopySelector(3);
    private final Segment segment;
    private final RingWriter ring;
    private final BounceBuffer bounce;
    private final BiPredicate<byte[], NativeFile> socket;
    private final ByteBuffer memory;
    private final int stage;
    private final Clock clock;
    private final Statistics statistics;

    private int bytesSinceTimed;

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
        this.segment = segment;
        this.socket = socket;
        this.clock = clock;
        this.statistics = statistics;
        memory = segment.memory();
        ring = new RingWriter(segment, layout);
        bounce = segment.bounceBuffer(layout);
        stage = Segment.stage(layout);
    }

    /** Returns its ring, for the frames that have no payload or a short one. */
    public RingWriter ring() {
        return ring;
    }

    /** Returns whether the next payload goes to the bounce buffer, unless it is short. */
    public boolean bounces() {
        return selector.way() == BOUNCED && bounce.isOpen();
    }

    /**
     * Claims a frame and copies its payload. Returns the frame's index, or {@link RingWriter#FULL}. The caller fills the first 32
     * bytes in, and then calls {@link #publish}.
     *
     * @param start where in the frame the payload starts, unless it is bounced
     */
    public int write(ByteSource from, long offset, int start, int length) {
        boolean choosing = length >= MIN_LENGTH && Pages.OVERCOMMITS;
        bounced = choosing && bounces();
        frameLength = bounced ? bounce.frameLength(length) : start + length;
        int at = ring.claim(frameLength);
        if (at == RingWriter.FULL) {
            return at;
        }
        if (!choosing) {
            from.copyTo(offset, memory, at + start, length);
        } else if (bytesSinceTimed + length < TIMED_EVERY) {
            bytesSinceTimed += length;
            copy(from, offset, at, start, length);
        } else {
            bytesSinceTimed = 0;
            long startNanos = settledNanos();
            copy(from, offset, at, start, length);
            record(length, settledNanos() - startNanos);
        }
        return at;
    }

    public void publish(int type, int flags) {
        ring.publish(type, bounced ? flags | Frame.BOUNCED : flags, frameLength);
    }

    private void copy(ByteSource from, long offset, int at, int start, int length) {
        if (bounced) {
            int index = bounce.put(from, offset, length);
            memory.putInt(at + Frame.BOUNCE_LENGTH, length).putInt(at + Frame.BOUNCE_INDEX, index);
            statistics.add(Statistic.COPIES_BOUNCED, 1);
        } else if (selector.way() == STAGED) {
            copyThroughStage(from, offset, at + start, length);
            statistics.add(Statistic.COPIES_STAGED, 1);
        } else {
            from.copyTo(offset, memory, at + start, length);
        }
    }

    private void copyThroughStage(ByteSource from, long offset, int at, int length) {
        for (int done = 0; done < length; done += Segment.STAGE_SIZE) {
            int part = Math.min(length - done, Segment.STAGE_SIZE);
            from.copyTo(offset + done, memory, stage, part);
            segment.copyByLibc(stage, at + done, part);
        }
    }

    /** A copy returns while its last stores still wait for their lines. */
    private long settledNanos() {
        VarHandle.fullFence();
        return clock.nanoTime();
    }

    private void record(int length, long nanos) {
        int way = selector.way();
        selector.record(way, TIMED_EVERY, nanos * TIMED_EVERY / length);
        if (way != BOUNCED && selector.way() == BOUNCED) {
            bounce.offer(socket);
        }
    }
}
