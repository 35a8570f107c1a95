package org.fabric.util.progress;

/**
 * Decides how a wait passes a <i>lull</i>, the time from one piece of work to the next. Spinning helps only if the peer
 * runs meanwhile, so a lull has up to three phases, and each is left out while it has lately been of no use:
 *
 * <pre>
 *   SPIN, for 4 us ──▶ YIELD between looks, up to FI_WAIT_SPIN_US ──▶ SLEEP
 * </pre>
 *
 * <ul>
 *   <li>If work keeps coming right after the first yield, the peer shares this core, and a lull starts by yielding.
 *   <li>If a yield outlasts the whole spin, other threads keep the core for their time slices. A sleeper would have been
 *       woken ahead of them, so yields are suspended for a while.
 *   <li>If lulls keep ending in sleep, they start with it.
 * </ul>
 *
 * Now and then a lull goes through all the phases, to learn whether things have changed.
 */
final class SpinPolicy {
    private static final long PURE_SPIN_NANOS = 4000;

    /** This many lulls in a row must end in the same way before a phase is left out. */
    private static final int STREAK = 4;

    // One lull in so many is a probe. These keep the time that probes waste to a few percent of a hand-over or a sleep.
    private static final int SPIN_PROBE_PERIOD = 64;
    private static final int SLEEP_PROBE_PERIOD = 16;

    /** Yields are suspended for this many times as long as a slow one took. */
    private static final int SUSPENSION_FACTOR = 16;

    private static final long MAX_SUSPENSION_NANOS = 100_000_000;

    /** Only waits learn whether the core is shared. A program that has gone over to polling forgets it after this many polls. */
    private static final int MAX_SKIPPED_LOOKS = 1024;

    private final long spinNanos;

    private boolean inLull;
    private long lullStartNanos;
    private int lulls;
    private int yields;
    private boolean slept;
    private boolean skipsSpin;
    private boolean skipsToSleep;

    private int looksToSkip;
    private int handOvers;
    private int sleeps;
    private long suspendedAtNanos;
    private long suspensionNanos;

    /** What a waiter does before its next look. */
    enum Step {
        SPIN,
        YIELD,
        SLEEP
    }

    /** Takes the longest time for which a lull is passed awake. */
    SpinPolicy(long spinNanos) {
        this.spinNanos = spinNanos;
    }

    /** Returns whether a poll should leave out its second look, because the peer needs this core to answer. */
    boolean skipsLook() {
        if (skipsSpin && looksToSkip > 0) {
            looksToSkip--;
            return true;
        }
        return false;
    }

    /** Returns the next step of a wait that has seen no work since a given time. */
    Step next(long quietSinceNanos, long nanoTime) {
        if (!inLull || quietSinceNanos - lullStartNanos > 0) {
            beginLull(quietSinceNanos);
        }
        looksToSkip = MAX_SKIPPED_LOOKS;
        long quiet = nanoTime - lullStartNanos;
        if (skipsToSleep || quiet >= spinNanos) {
            slept = true;
            return Step.SLEEP;
        }
        boolean mayYield = suspensionNanos == 0 || nanoTime - suspendedAtNanos >= suspensionNanos;
        return mayYield && (skipsSpin || quiet >= PURE_SPIN_NANOS) ? Step.YIELD : Step.SPIN;
    }

    /** Notes when a yield began and ended. */
    void yielded(long startNanos, long endNanos) {
        yields++;
        long took = endNanos - startNanos;
        if (took > spinNanos) {
            suspendedAtNanos = endNanos;
            suspensionNanos = Math.min(SUSPENSION_FACTOR * took, MAX_SUSPENSION_NANOS);
        }
    }

    private void beginLull(long startNanos) {
        if (inLull) {
            learnFromLull();
        }
        inLull = true;
        lullStartNanos = startNanos;
        lulls++;
        yields = 0;
        slept = false;
        skipsSpin = handOvers == STREAK && lulls % SPIN_PROBE_PERIOD != 0;
        skipsToSleep = sleeps == STREAK && lulls % SLEEP_PROBE_PERIOD != 0;
    }

    private void learnFromLull() {
        sleeps = slept ? Math.min(sleeps + 1, STREAK) : 0;
        if (slept || skipsSpin) {
            return;
        }
        handOvers = yields == 1 ? Math.min(handOvers + 1, STREAK) : 0;
    }
}
