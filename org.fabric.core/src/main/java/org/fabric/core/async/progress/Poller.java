package org.fabric.core.async.progress;

import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import org.fabric.api.ClosedException;
import org.fabric.api.CompletionHandler;
import org.fabric.api.CompletionQueue;

/** Lets one thread at a time wait on the completion queue. No future is completed meanwhile, so no stage can hold it. */
public final class Poller {
    private final CompletionQueue queue;
    private final CompletionHandler handler;
    private final BooleanSupplier retry;
    private final AtomicBoolean busy = new AtomicBoolean();
    private volatile boolean drained;

    /**
     * Creates a poller.
     *
     * @param handler ends the request of a completion
     * @param retry offers the endpoint what it has refused, and returns whether that has ended a request. It runs before
     *     each wait, because room in the endpoint ends only the waits of threads that were refused.
     */
    public Poller(CompletionQueue queue, CompletionHandler handler, BooleanSupplier retry) {
        this.queue = queue;
        this.handler = handler;
        this.retry = retry;
    }

    boolean isBusy() {
        return busy.get();
    }

    /** Returns whether the queue has closed, and has given up its last completion. */
    boolean isDrained() {
        return drained;
    }

    /** Waits for completions, or returns false if another thread is doing so. An interrupt ends the wait, and stays set. */
    boolean tryPoll(Duration timeout) {
        if (!busy.compareAndSet(false, true)) {
            return false;
        }
        try {
            if (!retry.getAsBoolean()) {
                queue.await(handler, timeout);
            }
        } catch (ClosedException e) {
            drained = true;
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } finally {
            busy.set(false);
        }
        return true;
    }
}
