package org.fabric.util.progress;

/**
 * Decides when an engine checks its descriptors and timers. A check is a system call, and even the clock costs as much as a small
 * message, so both are rare while messages flow.
 */
final class CheckSchedule {
    private static final long BUSY_NANOS = 100_000;
    private static final long IDLE_NANOS = 5_000;

    /** After this long without a check, a peer may be long dead. */
    private static final long STALE_NANOS = 100_000_000;

    private static final long PAUSE_NANOS = 1_000_000;

    // Only passes over shared memory are this quick. Over sockets, as many skips cost a stream of 16 KiB an eighth of
    // its bandwidth.
    private static final long QUICK_NANOS = 5_000;
    private static final int QUICK_CLOCK_SKIPS = 7;

    private final Clock clock;
    private long lastCheckNanos;
    private boolean workedSinceCheck;

    /** When a pass last read the clock. */
    private long lastPassNanos;

    /** This many passes that find work leave the clock out: more if the last ones were quick. */
    private int clockSkips = 1;

    // Whether there has been an eager send since the last pass, and whether there have been more.
    private boolean sent;
    private boolean uncheckedSends;

    CheckSchedule(Clock clock) {
        this.clock = clock;
        lastCheckNanos = clock.nanoTime();
        lastPassNanos = lastCheckNanos;
    }

    /** Notes a pass over the drivers, and returns whether a check is due. */
    boolean isDueAfterPass(boolean worked) {
        sent = false;
        workedSinceCheck |= worked;
        if (worked && !uncheckedSends && clockSkips-- > 0) {
            return false;
        }
        long now = clock.nanoTime();
        clockSkips = worked && now - lastPassNanos < QUICK_NANOS ? QUICK_CLOCK_SKIPS : 1;
        lastPassNanos = now;
        boolean due = now - lastCheckNanos >= (workedSinceCheck ? BUSY_NANOS : IDLE_NANOS);
        // If one is due, it has yet to learn of them.
        uncheckedSends &= due;
        return due;
    }

    /** Notes an eager send, and returns whether a check is due. Only the first after a pass reads the clock. */
    boolean isDueAfterEagerSend() {
        if (sent) {
            uncheckedSends = true;
            return false;
        }
        sent = true;
        return isStale();
    }

    /** Returns whether the check that a pass has found due follows a pause in the polling. */
    boolean followsPause() {
        return lastPassNanos - lastCheckNanos >= PAUSE_NANOS;
    }

    boolean isStale() {
        return clock.nanoTime() - lastCheckNanos >= STALE_NANOS;
    }

    boolean hasUncheckedSends() {
        return uncheckedSends;
    }

    /** Returns whether unchecked eager sends may have been made long after the last check. */
    boolean beginCheck() {
        boolean late = uncheckedSends && isStale();
        uncheckedSends = false;
        return late;
    }

    void endCheck(long nanoTime) {
        workedSinceCheck = false;
        lastCheckNanos = nanoTime;
    }
}
