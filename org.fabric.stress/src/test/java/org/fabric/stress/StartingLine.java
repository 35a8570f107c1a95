package org.fabric.stress;

import java.util.concurrent.atomic.AtomicInteger;

/**
 * Brings the two actors of a test together. jcstress lets each run through a batch of states at its own pace, so an
 * actor that makes a system call falls behind, and would never meet the other again.
 */
public final class StartingLine {
    /** The wait is bounded, since the other actor may have no processor. */
    private static final int SPINS = 500;

    private final AtomicInteger arrived = new AtomicInteger();

    /** Waits a few microseconds at most for the other actor. */
    public void await() {
        arrived.incrementAndGet();
        for (int spins = 0; spins < SPINS && arrived.get() < 2; spins++) {
            Thread.onSpinWait();
        }
    }
}
