package org.fabric.core.async.progress;

import static java.util.Objects.requireNonNull;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The future that a call on the endpoint returns. It finishes in two steps. First it <i>ends</i>: its outcome is stored,
 * under the lock. Then the {@link CompletionDispatcher} <i>publishes</i> that outcome, which completes the future.
 *
 * <p>An application that completes it from outside is giving up, which succeeds only if the request can be withdrawn.
 *
 * @param <T> its result
 */
public abstract class Request<T extends @Nullable Object> extends EndpointFuture<T> {
    private static final VarHandle ENDED;

    static {
        try {
            ENDED = MethodHandles.lookup().findVarHandle(Request.class, "ended", boolean.class);
        } catch (ReflectiveOperationException e) {
            throw new ExceptionInInitializerError(e);
        }
    }

    // Its neighbours in the one RequestList that it is in. The lock guards them.
    @Nullable
    Request<?> previous;

    @Nullable
    Request<?> next;

    private @Nullable T value;
    private @Nullable RuntimeException failure;
    private volatile boolean ended;

    /**
     * Completes when the request ends or is given up, and exists only once somebody needs it. Parked threads and time
     * limits depend on this signal, so that everything which depends on the request itself is a stage.
     */
    private volatile @Nullable CompletableFuture<Void> endSignal;

    protected Request(Progress progress) {
        super(progress);
    }

    @Override
    public boolean complete(@Nullable T substitute) {
        return withdraw() && super.complete(substitute);
    }

    @Override
    public boolean completeExceptionally(Throwable reason) {
        requireNonNull(reason);
        return withdraw() && super.completeExceptionally(reason);
    }

    @Override
    public final boolean cancel(boolean mayInterruptIfRunning) {
        return withdraw() ? super.cancel(false) : isCancelled();
    }

    @Override
    public final CompletableFuture<T> orTimeout(long timeout, TimeUnit unit) {
        return limit(timeout, unit, this::completeExceptionally);
    }

    @Override
    public final CompletableFuture<T> completeOnTimeout(@Nullable T substitute, long timeout, TimeUnit unit) {
        return limit(timeout, unit, expiry -> complete(substitute));
    }

    // The JDK's versions of the next three would bypass settle, and leave a parked thread asleep.

    @Override
    @SuppressWarnings("FutureReturnValueIgnored") // The stage cannot fail.
    public final CompletableFuture<T> completeAsync(Supplier<? extends T> supplier, Executor executor) {
        supplyAsync(supplier, executor).handle((got, e) -> e == null ? complete(got) : completeExceptionally(e));
        return this;
    }

    @Override
    public final void obtrudeValue(@Nullable T substitute) {
        super.obtrudeValue(substitute);
        onSettled();
    }

    @Override
    public final void obtrudeException(Throwable reason) {
        super.obtrudeException(reason);
        onSettled();
    }

    /** Returns whether its outcome is known, published or not. */
    public final boolean hasEnded() {
        return ended;
    }

    /** Returns whether it has ended, and its future has yet to complete or to run its stages. */
    protected final boolean isBeingPublished() {
        return ended && (!isSettled() || isRunningStages());
    }

    /** Returns whether publishing its outcome would run the application's code. */
    protected boolean hasStages() {
        return getNumberOfDependents() > 0;
    }

    /** Takes it back, and returns false if it is too late for that. It takes the lock. */
    protected abstract boolean withdraw();

    /** Its outcome is about to be published. The lock is held. */
    protected void onDispatch() {}

    /** Completes the future, outside the lock. */
    protected void publish(@Nullable T result, @Nullable RuntimeException error) {
        settle(result, error);
    }

    @Override
    protected final void onSettled() {
        signalEnd();
    }

    final void end(@Nullable T result, @Nullable RuntimeException error) {
        value = result;
        failure = error;
        // The lock orders this with the making of the signal, so it needs no fence of its own.
        ENDED.setRelease(this, true);
        signalEnd();
    }

    final void publish() {
        publish(value, failure);
    }

    /** Returns whether a thread that waits for it needs no more polling. */
    final boolean isOver() {
        return ended || isSettled();
    }

    /** Without stages, the waiting thread polls for the outcome and publishes it, and needs no other thread. */
    @Override
    final void block(long startNanos, long timeoutNanos) throws InterruptedException, TimeoutException {
        if (!hasStages()) {
            progress.drive(this, startNanos, timeoutNanos);
            if (!isOver()) {
                park(timeoutNanos - (progress.nanoTime() - startNanos));
                progress.collect(this);
            }
        }
        if (!isSettled()) {
            super.block(startNanos, timeoutNanos);
        }
    }

    private void park(long timeoutNanos) throws InterruptedException, TimeoutException {
        CompletableFuture<Void> signal = endSignal();
        progress.expect(signal);
        try {
            signal.get(timeoutNanos, TimeUnit.NANOSECONDS);
        } catch (ExecutionException e) {
            throw new CompletionException("the signal of a request never fails", e);
        }
    }

    /** The JDK's own time limit would be a stage, and would look at the future as only the application may. */
    @SuppressWarnings("FutureReturnValueIgnored") // The stage cannot fail.
    private CompletableFuture<T> limit(long timeout, TimeUnit unit, Consumer<Throwable> onExpiry) {
        requireNonNull(unit);
        onInterest();
        if (!isOver()) {
            endSignal().copy().orTimeout(timeout, unit).whenComplete((none, expiry) -> {
                if (expiry != null) {
                    onExpiry.accept(expiry);
                }
            });
        }
        return this;
    }

    private CompletableFuture<Void> endSignal() {
        CompletableFuture<Void> signal = progress.locked(() -> {
            if (endSignal == null) {
                endSignal = new CompletableFuture<>();
            }
            return requireNonNull(endSignal);
        });
        if (isOver()) {
            signal.complete(null);
        }
        return signal;
    }

    private void signalEnd() {
        CompletableFuture<Void> signal = endSignal;
        if (signal != null) {
            signal.complete(null);
        }
    }
}
