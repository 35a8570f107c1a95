package org.fabric.core.async.progress;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Notices a stage that does not return. Its checks are 10 ms apart, run on the {@link TimerThread}, and stop while no
 * future is being completed. The dispatcher's lock guards it.
 */
final class StageWatchdog {
    /** A wait for a lock or a queue mostly ends by itself, so it counts as blocked only after this many checks. */
    static final int CHECKS_OF_OTHER_WAITS = 100;

    private static final long PERIOD_NANOS = 10_000_000;

    private final Runnable inspection;
    private boolean armed;
    private long lastDispatched;
    private int waits;

    enum Verdict {
        /** Stages return, or none is running. */
        MOVING,
        /** A stage computes, sleeps or does I/O. Another thread must poll, but later stages wait their turn. */
        SLOW,
        /** A stage waits for another thread, and so perhaps for a later stage, which must not wait for it in turn. */
        BLOCKED
    }

    /** Takes what the timer is to run, which must call {@link #check}. */
    StageWatchdog(Runnable inspection) {
        this.inspection = inspection;
    }

    /** Makes sure that a check follows. */
    void arm() {
        if (!armed) {
            TimerThread.schedule(PERIOD_NANOS, inspection);
            armed = true;
        }
    }

    /** Takes the thread that is completing a future, if any is, and how many futures have been dispatched. */
    Verdict check(@Nullable Thread holder, long dispatched) {
        boolean sameStage = dispatched == lastDispatched;
        lastDispatched = dispatched;
        armed = false;
        if (holder != null) {
            arm();
        }
        if (holder == null || !sameStage) {
            waits = 0;
            return Verdict.MOVING;
        }
        Object blocker = LockSupport.getBlocker(holder);
        waits = blocker != null || holder.getState() == Thread.State.WAITING ? waits + 1 : 0;
        boolean waitsForFuture = blocker != null && blocker.getClass().getNestHost() == CompletableFuture.class;
        return waitsForFuture || waits >= CHECKS_OF_OTHER_WAITS ? Verdict.BLOCKED : Verdict.SLOW;
    }
}
