package org.fabric.core.async;

import static java.util.Objects.requireNonNull;

import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * A future that throws where waiting for it would stop the thread that must complete it. Its stages do the same. It
 * also tells a subclass what callers do with it.
 *
 * @param <T> its result
 */
class GuardedFuture<T extends @Nullable Object> extends CompletableFuture<T> {
    /** Set while a thread runs stages. Beside the endpoint's, it may be the JDK's one timer thread. */
    private static final ThreadLocal<Boolean> COMPLETING = new ThreadLocal<>();

    private final AtomicInteger waiters = new AtomicInteger();

    /** Returns whether other futures may depend on this thread, so that it must not wait. */
    static boolean inStage() {
        return Thread.currentThread() instanceof ProgressThread || COMPLETING.get() != null;
    }

    @Override
    public boolean complete(@Nullable T value) {
        return settle(value, null);
    }

    @Override
    public boolean completeExceptionally(Throwable failure) {
        return settle(null, requireNonNull(failure));
    }

    @Override
    public boolean cancel(boolean mayInterruptIfRunning) {
        return settle(null, new CancellationException()) || isCancelled();
    }

    @Override
    public final <U extends @Nullable Object> CompletableFuture<U> newIncompleteFuture() {
        onInterest();
        return new GuardedFuture<>();
    }

    @Override
    public final T get() throws InterruptedException, ExecutionException {
        beginWait();
        try {
            T value = super.get();
            endWait();
            return value;
        } catch (InterruptedException e) {
            return giveUp(e);
        } catch (ExecutionException | RuntimeException e) {
            endWait();
            throw e;
        }
    }

    @Override
    public final T get(long timeout, TimeUnit unit) throws InterruptedException, ExecutionException, TimeoutException {
        requireNonNull(unit);
        beginWait();
        try {
            T value = super.get(timeout, unit);
            endWait();
            return value;
        } catch (InterruptedException e) {
            return giveUp(e);
        } catch (TimeoutException e) {
            return giveUp(e);
        } catch (ExecutionException | RuntimeException e) {
            endWait();
            throw e;
        }
    }

    @Override
    public final T join() {
        beginWait();
        try {
            return super.join();
        } finally {
            endWait();
        }
    }

    @Override
    public final T getNow(@Nullable T valueIfAbsent) {
        onLook();
        return super.getNow(valueIfAbsent);
    }

    @Override
    public final boolean isDone() {
        onLook();
        return super.isDone();
    }

    @Override
    public final boolean isCompletedExceptionally() {
        onLook();
        return super.isCompletedExceptionally();
    }

    /** A caller is about to wait for it, or to add a stage. */
    void onInterest() {}

    /** A caller asks how it stands, or has got its outcome. */
    void onLook() {}

    /** A caller wants to stop waiting. Returns false if it is too late for that, as its outcome is being handed to it. */
    boolean onWaitGivenUp() {
        return true;
    }

    /** It has been completed, and its stages have run. */
    void onSettled() {}

    /** Like {@link #isDone()}, but it is no look. */
    final boolean isSettled() {
        return super.isDone();
    }

    /** Returns whether a thread waits for it, or a stage depends on it. */
    final boolean isWatched() {
        return waiters.get() > 0 || getNumberOfDependents() > 0;
    }

    /** Completes it on the library's behalf, with the value or the failure. */
    final boolean settle(@Nullable T value, @Nullable Throwable failure) {
        boolean settled =
                runStages(() -> failure == null ? super.complete(value) : super.completeExceptionally(failure));
        if (settled) {
            onSettled();
        }
        return settled;
    }

    private static boolean runStages(BooleanSupplier completion) {
        if (inStage()) {
            return completion.getAsBoolean();
        }
        COMPLETING.set(true);
        try {
            return completion.getAsBoolean();
        } finally {
            COMPLETING.remove();
        }
    }

    private void beginWait() {
        onInterest();
        if (!isSettled() && inStage()) {
            throw new IllegalStateException("a stage cannot wait for an operation, as others need its thread;"
                    + " chain it with thenCompose, or use a stage whose name ends in Async");
        }
        waiters.incrementAndGet();
    }

    private void endWait() {
        waiters.decrementAndGet();
        onLook();
    }

    private <E extends Exception> T giveUp(E cause) throws E, ExecutionException {
        waiters.decrementAndGet();
        if (onWaitGivenUp()) {
            throw cause;
        }
        try {
            return super.join();
        } catch (CompletionException e) {
            throw new ExecutionException(e.getCause());
        } finally {
            if (cause instanceof InterruptedException) {
                Thread.currentThread().interrupt();
            }
        }
    }
}
