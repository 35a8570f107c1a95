package org.fabric.prov.shm.bulk;

import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.util.function.BiPredicate;
import org.fabric.prov.shm.ring.BounceBuffer;
import org.fabric.prov.shm.ring.Frame;
import org.fabric.prov.shm.ring.Segment;
import org.fabric.prov.shm.ring.Statistic;
import org.fabric.prov.shm.ring.Statistics;
import org.fabric.util.libc.NativeFile;
import org.fabric.util.libc.Pages;
import org.fabric.util.memory.ByteSource;
import org.fabric.util.progress.Clock;

/**
 * Copies the payloads of one ring's frames into shared memory. The ring's lines are in the reader's cache, and the JDK's copy
 * fetches each before it overwrites it. There are two ways round that, and a {@link CopySelector} finds out whether either pays:
 *
 * <ul>
 *   <li>A {@link BounceBuffer}, whose lines have left the reader's own cache. It wins where the two cores share a cache.
 *   <li>libc's copy, which on many processors overwrites a line without fetching it. A fault in it would crash the JVM, and
 *       the application's memory can move or vanish. So the JDK copies to a <i>stage</i> that stays in this core's cache, and
 *       libc from there. It wins where the cores are far apart.
 * </ul>
 */
public final class PayloadCopier {
    // The ways after the plain copy into the ring.
    private static final int BOUNCED = 1;
    private static final int STAGED = 2;

    /** Neither way gains anything on a shorter payload. */
    public static final int MIN_LENGTH = 2 << 10;

    private final CopySelector selector = new CopySelector(3);
    private final Segment segment;
    private final Segment.Ring ring;
    private final BounceBuffer bounce;
    private final BiPredicate<byte[], NativeFile> socket;
    private final ByteBuffer memory;
    private final int stage;
    private final Clock clock;
    private final Statistics statistics;

    /** One copy in so many is timed. It is odd, so that each place in a message of a round size gets its turn. */
    private final int timedEvery;

    private int untimed;

    /** Takes what sends a packet and a file to the reader. */
    public PayloadCopier(
            Segment segment,
            Segment.Ring ring,
            BiPredicate<byte[], NativeFile> socket,
            Clock clock,
            Statistics statistics) {
        this.segment = segment;
        this.ring = ring;
        this.socket = socket;
        this.clock = clock;
        this.statistics = statistics;
        memory = segment.memory();
        bounce = segment.bounceBuffer(ring);
        stage = Segment.stage(ring);
        timedEvery = ring.equals(Segment.REQUESTS) ? 31 : 7;
    }

    /**
     * Copies a payload for the frame at a position of the ring, and returns the flags that the frame needs for it.
     *
     * @param start where in the frame the payload starts
     */
    public int copy(ByteSource from, long offset, long position, int start, int length) {
        if (length < MIN_LENGTH || !Pages.OVERCOMMITS) {
            from.copyTo(offset, memory, ring.at(position) + start, length);
            return 0;
        }
        if (++untimed < timedEvery) {
            return copyTheChosenWay(from, offset, position, start, length);
        }
        untimed = 0;
        long startNanos = settledNanos();
        int flags = copyTheChosenWay(from, offset, position, start, length);
        record(length, settledNanos() - startNanos);
        return flags;
    }

    private int copyTheChosenWay(ByteSource from, long offset, long position, int start, int length) {
        if (selector.way() == STAGED) {
            copyThroughStage(from, offset, ring.at(position) + start, length);
            statistics.add(Statistic.COPIES_STAGED, 1);
            return 0;
        }
        int flags = selector.way() == BOUNCED && bounce.isOpen() ? Frame.BOUNCED : 0;
        from.copyTo(offset, bounce.memoryOf(flags), bounce.indexOf(flags, position) + start, length);
        statistics.add(Statistic.COPIES_BOUNCED, flags == 0 ? 0 : 1);
        return flags;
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
        selector.record(way, (long) timedEvery * length, timedEvery * nanos);
        if (way != BOUNCED && selector.way() == BOUNCED) {
            bounce.offer(socket);
        }
    }
}
