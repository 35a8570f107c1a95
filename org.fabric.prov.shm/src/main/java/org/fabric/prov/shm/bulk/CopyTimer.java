package org.fabric.prov.shm.bulk;

import java.lang.invoke.VarHandle;
import org.fabric.prov.shm.ring.Frame;
import org.fabric.util.progress.Clock;

/** Times a sample of one side's copies for a {@link CopySelector}: {@link #start}, copy, {@link #stop}. */
final class CopyTimer {
    /** One copy is timed in so many bytes. These are 17 pieces, so that each place in a message of a round size gets its turn. */
    private static final int TIMED_EVERY = 17 * Frame.MAX_PIECE;

    private final CopySelector selector;
    private final Clock clock;
    private int bytesSinceTimed;
    private long startNanos;

    CopyTimer(int ways, Clock clock) {
        selector = CopySelector.ofCopies(ways);
        this.clock = clock;
    }

    /** Returns the way for the next copy. */
    int way() {
        return selector.way();
    }

    void start(int length) {
        if (isTimed(length)) {
            startNanos = settledNanos();
        }
    }

    void stop(int length) {
        if (isTimed(length)) {
            bytesSinceTimed = 0;
            int counted = Math.max(length, TIMED_EVERY);
            selector.record(selector.way(), counted, (settledNanos() - startNanos) * counted / length);
        } else {
            bytesSinceTimed += length;
        }
    }

    private boolean isTimed(int length) {
        return bytesSinceTimed + length >= TIMED_EVERY;
    }

    /** A copy returns while its last stores still wait for their lines. */
    private long settledNanos() {
        VarHandle.fullFence();
        return clock.nanoTime();
    }
}
