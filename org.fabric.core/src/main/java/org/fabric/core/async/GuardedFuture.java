package org.fabric.core.async;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * A future that throws where waiting for it would stop the thread that must complete it. Its stages do the same.
 *
 * @param <T> its result
 */
class GuardedFuture<T extends @Nullable Object> extends CompletableFuture<T> {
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

    private void checkMayWait() {
        if (!isDone() && Thread.currentThread() instanceof ProgressThread) {
            throw new IllegalStateException("a stage that runs on an endpoint's thread cannot wait for an operation;"
                    + " chain it with thenCompose, or use a stage whose name ends in Async");
        }
    }
}
