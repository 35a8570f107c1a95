package org.fabric.prov.shm.bulk;

import java.nio.ByteBuffer;
import org.fabric.prov.shm.ring.Segment;
import org.fabric.util.libc.Pages;
import org.fabric.util.memory.Payload;
import org.fabric.util.progress.Clock;

/**
 * Copies the pieces of large transfers into a ring, whose lines the reader's core has in its cache.
 *
 * <p>The JDK's copy fetches each of those lines before it overwrites it. libc's uses a string instruction on many
 * processors, which does not, and is then up to four times as fast. But a fault in it would crash the JVM, and the
 * application's memory can move or vanish. So the JDK copies to a <i>stage</i> that stays in this core's cache, and libc
 * from there. A {@link CopySelector} finds out whether that repays the second copy.
 */
public final class PieceCopier {
    /** Below this, libc uses a loop like the JDK's. */
    private static final int MIN_STAGED = 4 << 10;

    /** One piece in so many is timed. It is odd, so that each place in a message of a round size gets its turn. */
    private static final int TIMED_EVERY = 7;

    private final CopySelector selector = new CopySelector();
    private final Segment segment;
    private final ByteBuffer memory;
    private final int stage;
    private final Clock clock;
    private int untimed;

    public PieceCopier(Segment segment, boolean sender, Clock clock) {
        this.segment = segment;
        this.clock = clock;
        memory = segment.memory();
        stage = Segment.stage(sender);
    }

    /** Copies bytes from a position in a payload to a place in the segment. */
    public void copy(Payload from, long position, int at, int length) {
        if (length < MIN_STAGED || !Pages.OVERCOMMITS) {
            from.copyTo(position, memory, at, length);
        } else if (++untimed < TIMED_EVERY) {
            copyTheChosenWay(from, position, at, length);
        } else {
            untimed = 0;
            long start = clock.nanoTime();
            copyTheChosenWay(from, position, at, length);
            long nanos = clock.nanoTime() - start;
            selector.record(selector.choosesSecond(), (long) TIMED_EVERY * length, TIMED_EVERY * nanos);
        }
    }

    private void copyTheChosenWay(Payload from, long position, int at, int length) {
        if (!selector.choosesSecond()) {
            from.copyTo(position, memory, at, length);
            return;
        }
        for (int done = 0; done < length; done += Segment.STAGE_SIZE) {
            int part = Math.min(length - done, Segment.STAGE_SIZE);
            from.copyTo(position + done, memory, stage, part);
            segment.copyByLibc(stage, at + done, part);
        }
    }
}
