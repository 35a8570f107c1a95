package org.fabric.core.async;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/** A thread that completes an endpoint's futures. It can be relieved of that while it is in a stage. */
final class ProgressThread extends Thread {
    private static final long RELIEVED = -1;

    /** How often it has entered or left a stage: odd while it is in one. */
    private final AtomicLong steps = new AtomicLong();

    /** Unwinds a thread that has been relieved. */
    static final class Relieved extends RuntimeException {
        private static final long serialVersionUID = 1;

        private Relieved() {
            super(null, null, false, false);
        }
    }

    ProgressThread(Runnable work, String name) {
        super(work, name);
        setDaemon(true);
    }

    static ProgressThread current() {
        return (ProgressThread) currentThread();
    }

    static boolean isInStage(long step) {
        return step % 2 == 1;
    }

    long step() {
        return steps.get();
    }

    /** Returns the step to give to {@link #leaveStage}. */
    long enterStage() {
        return steps.incrementAndGet();
    }

    /** Throws {@link Relieved} if another thread has taken over meanwhile. */
    void leaveStage(long step) {
        if (!steps.compareAndSet(step, step + 1)) {
            throw new Relieved();
        }
    }

    boolean isRelieved() {
        return steps.get() == RELIEVED;
    }

    /** Returns false if it has left the stage of that step. */
    boolean relieve(long step) {
        return steps.compareAndSet(step, RELIEVED);
    }

    boolean waitsForFuture() {
        Object blocker = LockSupport.getBlocker(this);
        return blocker != null && blocker.getClass().getNestHost() == CompletableFuture.class;
    }

    /** Returns whether it waits for another thread, and does not sleep, compute or do I/O. */
    boolean waitsForOthers() {
        return LockSupport.getBlocker(this) != null || getState() == State.WAITING;
    }
}
