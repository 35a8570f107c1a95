package org.fabric.core.async;

import static java.util.Objects.requireNonNull;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;
import java.util.function.Predicate;
import org.fabric.api.Completion;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.LateMessageException;
import org.fabric.api.Message;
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
    Stage stage = Stage.NEW;

    private final Scheduler scheduler;
    private @Nullable Work<T> work;

    /** Takes the outcome of a receive whose own future has timed out. */
    private volatile @Nullable CompletableFuture<T> late;

    enum Stage {
        NEW,
        /** It has room in its lane. */
        ADMITTED,
        /** The endpoint has refused it, or one before it. */
        WAITING,
        STARTED,
        /** Given up: the future is no longer the operation's to complete. */
        WITHDRAWN,
        ENDED
    }

    /** What a task does; {@code starter} takes a context, and returns whether the endpoint accepted the operation. */
    record Work<T extends @Nullable Object>(Predicate<Object> starter, Function<Completion, T> result) {}

    Task(Scheduler scheduler, @Nullable Peer peer, long copiedBytes) {
        this.scheduler = scheduler;
        this.peer = peer;
        this.copiedBytes = copiedBytes;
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
        if (giveUp()) {
            return super.completeExceptionally(failure);
        }
        if (failure instanceof TimeoutException) {
            // Most messages that have matched are whole a moment later.
            delayedExecutor(1, TimeUnit.SECONDS, Runnable::run).execute(this::reportLate);
        }
        return false;
    }

    void prepare(Work<T> prepared) {
        work = prepared;
    }

    boolean start() {
        return requireNonNull(work).starter().test(this);
    }

    void end(Completion completion) {
        ErrorCode error = completion.error();
        if (error == null) {
            T value = requireNonNull(work).result().apply(completion);
            if (!super.complete(value) && late != null) {
                late.complete(value);
            }
        } else {
            fail(new FabricException(error, completion.errorMessage()));
        }
    }

    void fail(RuntimeException failure) {
        if (!super.completeExceptionally(failure) && late != null) {
            late.completeExceptionally(failure);
        }
    }

    private void reportLate() {
        if (late == null) {
            CompletableFuture<T> outcome = newIncompleteFuture();
            late = outcome;
            super.completeExceptionally(new LateMessageException(outcome.thenApply(Message.class::cast)));
        }
    }

    private boolean giveUp() {
        return scheduler.withdraw(this) || peer != null;
    }
}
