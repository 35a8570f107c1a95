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

    private static final int QUICK_CLOCK_SKIPS = 7;

    private final Clock clock;
    private long lastCheckNanos;
    private boolean workedSinceCheck;

    /** The time since the last check, when a pass last read the clock. */
    private long nanosAtPass;

    /** This many passes that find work leave the clock out: more if the last ones were quick. */
    private int clockSkips = 1;

    // Whether there has been an eager send since the last pass, and whether there have been more.
    private boolean sent;
    private boolean uncheckedSends;

    CheckSchedule(Clock clock) {
        this.clock = clock;
        lastCheckNanos = clock.nanoTime();
    }

    /** Notes a pass over the drivers, and returns whether a check is due. */
    boolean isDueAfterPass(boolean worked) {
        sent = false;
        workedSinceCheck |= worked;
        if (worked && !uncheckedSends && clockSkips-- > 0) {
            return false;
        }
        nanosAtPass = clock.nanoTime() - lastCheckNanos;
        boolean due = nanosAtPass >= (workedSinceCheck ? BUSY_NANOS : IDLE_NANOS);
        clockSkips = due ? 1 : QUICK_CLOCK_SKIPS;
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

    /** Returns whether it was {@linkplain #isStale stale} when a pass last read the clock. */
    boolean wasStale() {
        return nanosAtPass >= STALE_NANOS;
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
