package org.fabric.core.async;

import org.fabric.api.Completion;
import org.fabric.api.Peer;
import org.jspecify.annotations.Nullable;

/**
 * One operation and its future. It is the operation's context. Whoever completes it from outside is giving up, and must
 * first get the operation back.
 *
 * @param <T> its result
 */
abstract sealed class Task<T extends @Nullable Object> extends GuardedFuture<T> permits Transmit, Receive {
    /** The target, or null for a receive. */
    final @Nullable Peer peer;

    final long copiedBytes;
    final Scheduler scheduler;

    // The scheduler's lock guards the rest.
    Stage stage = Stage.NEW;

    /** Completions still to come of operations that were taken back. */
    int staleCompletions;

    // Its neighbours among the tasks that have room in a lane.
    @Nullable
    Task<?> older;

    @Nullable
    Task<?> younger;

    enum Stage {
        NEW,
        /** It has room in its lane. */
        ADMITTED,
        /** The endpoint has refused it, or one before it. */
        WAITING,
        STARTED,
        /** A receive that will get the message which is on its way to an abandoned one. */
        INHERITING,
        /** An abandoned receive that has its message, and keeps it for whoever asks first. */
        HOLDING,
        /** An abandoned receive that has made way for another. It starts again if its future is used. */
        SUSPENDED,
        ENDED
    }

    Task(Scheduler scheduler, @Nullable Peer peer, long copiedBytes) {
        this.scheduler = scheduler;
        this.peer = peer;
        this.copiedBytes = copiedBytes;
    }

    @Override
    public final boolean cancel(boolean mayInterruptIfRunning) {
        return scheduler.withdraw(this) ? super.cancel(false) : isCancelled();
    }

    /** Makes what the operation needs, once there is room for it. */
    abstract void prepare();

    /** Returns whether the endpoint has accepted the operation. */
    abstract boolean start();

    abstract void end(Completion completion);

    abstract void fail(RuntimeException failure);
}
