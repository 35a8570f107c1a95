package org.fabric.core.async;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * A future that throws where waiting for it would stop the thread that must complete it. Its stages do the same.
 *
 * @param <T> its result
 */
class GuardedFuture<T extends @Nullable Object> extends CompletableFuture<T> {
    /** Set while a thread runs stages. Beside the endpoint's, it may be the JDK's one timer thread. */
    private static final ThreadLocal<Boolean> COMPLETING = new ThreadLocal<>();

    /** Returns whether other futures may depend on this thread, so that it must not wait. */
    static boolean inStage() {
        return Thread.currentThread() instanceof ProgressThread || COMPLETING.get() != null;
    }

    @Override
    public boolean complete(@Nullable T value) {
        return runStages(() -> super.complete(value));
    }

    @Override
    public boolean completeExceptionally(Throwable failure) {
        return runStages(() -> super.completeExceptionally(failure));
    }

    @Override
    public final <U extends @Nullable Object> CompletableFuture<U> newIncompleteFuture() {
        return new GuardedFuture<>();
    }

    @Override
    public final T get() throws InterruptedException, ExecutionException {
        checkMayWait();
        return super.get();
    }

    @Override
    public final T get(long timeout, TimeUnit unit) throws InterruptedException, ExecutionException, TimeoutException {
        checkMayWait();
        return super.get(timeout, unit);
    }

    @Override
    public final T join() {
        checkMayWait();
        return super.join();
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

    private void checkMayWait() {
        if (!isDone() && inStage()) {
            throw new IllegalStateException("a stage cannot wait for an operation, as others need its thread;"
                    + " chain it with thenCompose, or use a stage whose name ends in Async");
        }
    }
}
