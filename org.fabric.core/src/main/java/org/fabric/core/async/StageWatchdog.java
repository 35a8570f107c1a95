package org.fabric.core.async;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.LongConsumer;
import java.util.function.Supplier;

/**
 * Finds a stage that waits, perhaps for what only its own thread would bring about. It runs on the JDK's timer thread,
 * and only while there are stages to run.
 */
final class StageWatchdog {
    private static final Executor AFTER_A_WHILE =
            CompletableFuture.delayedExecutor(10, TimeUnit.MILLISECONDS, Runnable::run);

    /** A wait for a lock or a queue mostly ends by itself, and until then stages keep running one at a time. */
    private static final int CHECKS_OF_OTHER_WAITS = 100;

    private final Supplier<ProgressThread> thread;
    private final LongConsumer onBlocked;
    private final AtomicBoolean armed = new AtomicBoolean();
    private long lastStep;
    private int waits;

    /** Takes the thread to watch, and who is to relieve it of the stage of a step. */
    StageWatchdog(Supplier<ProgressThread> thread, LongConsumer onBlocked) {
        this.thread = thread;
        this.onBlocked = onBlocked;
    }

    /** Is called in each stage. */
    void arm() {
        if (!armed.get() && armed.compareAndSet(false, true)) {
            AFTER_A_WHILE.execute(this::check);
        }
    }

    private void check() {
        armed.set(false);
        ProgressThread watched = thread.get();
        long step = watched.step();
        boolean stuck = step == lastStep && ProgressThread.isInStage(step);
        lastStep = step;
        waits = stuck && watched.waitsForOthers() ? waits + 1 : 0;
        if (stuck && (watched.waitsForFuture() || waits >= CHECKS_OF_OTHER_WAITS)) {
            waits = 0;
            onBlocked.accept(step);
        }
        if (ProgressThread.isInStage(step)) {
            arm();
        }
    }
}
