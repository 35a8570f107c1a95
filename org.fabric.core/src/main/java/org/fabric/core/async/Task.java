package org.fabric.core.async;

import java.util.function.Function;
import java.util.function.Predicate;
import org.fabric.api.Completion;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.Peer;
import org.jspecify.annotations.Nullable;

/**
 * One operation and its future. It is the operation's context. Whoever completes it from outside is giving up, and must
 * first get the operation back.
 *
 * @param <T> its result
 */
final class Task<T extends @Nullable Object> extends GuardedFuture<T> {
    /** The target, or null for a receive. */
    final @Nullable Peer peer;

    final long copiedBytes;

    /** Guarded by the scheduler's lock. */
    Stage stage = Stage.WAITING;

    private final Scheduler scheduler;
    private final Predicate<Object> starter;
    private final Function<Completion, T> result;

    enum Stage {
        WAITING,
        STARTED,
        /** Given up: the future is no longer the operation's to complete. */
        WITHDRAWN,
        ENDED
    }

    /** Creates a task; {@code starter} takes a context, and returns whether the endpoint accepted the operation. */
    Task(
            Scheduler scheduler,
            @Nullable Peer peer,
            long copiedBytes,
            Predicate<Object> starter,
            Function<Completion, T> result) {
        this.scheduler = scheduler;
        this.peer = peer;
        this.copiedBytes = copiedBytes;
        this.starter = starter;
        this.result = result;
    }

    @Override
    public boolean cancel(boolean mayInterruptIfRunning) {
        return scheduler.withdraw(this) ? super.cancel(false) : isCancelled();
    }

    @Override
    public boolean complete(@Nullable T value) {
        return giveUp() && super.complete(value);
    }

    @Override
    public boolean completeExceptionally(Throwable failure) {
        return giveUp() && super.completeExceptionally(failure);
    }

    boolean start() {
        return starter.test(this);
    }

    void end(Completion completion) {
        ErrorCode error = completion.error();
        if (error == null) {
            super.complete(result.apply(completion));
        } else {
            fail(new FabricException(error, completion.errorMessage()));
        }
    }

    void fail(RuntimeException failure) {
        super.completeExceptionally(failure);
    }

    private boolean giveUp() {
        return scheduler.withdraw(this) || peer != null;
    }
}
