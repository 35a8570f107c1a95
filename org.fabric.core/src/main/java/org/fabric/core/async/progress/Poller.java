package org.fabric.core.async.progress;

import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import org.fabric.api.ClosedException;
import org.fabric.api.CompletionHandler;
import org.fabric.api.CompletionQueue;

/** Lets one thread at a time wait on the completion queue. No future is completed meanwhile, so no stage can hold it. */
public final class Poller {
    /** A poll that gives this many completions has probably stopped at a transport's batch, with more behind. */
    private static final int FULL_POLL = 16;

    private static final int MAX_POLLS_TO_CATCH_UP = 64;
    private static final int BUSY = -1;

    private final CompletionQueue queue;
    private final Handler handler;
    private final BooleanSupplier retry;
    private final AtomicBoolean busy = new AtomicBoolean();
    private volatile boolean drained;

    /** Ends the requests of completions. */
    public interface Handler extends CompletionHandler {
        /** Follows the last completion of each poll, even one that has thrown. */
        void endRun();
    }

    /**
     * Creates a poller.
     *
     * @param retry offers the endpoint what it has refused, and returns whether that has ended a request. It runs before
     *     each wait, because room in the endpoint ends only the waits of threads that were refused.
     */
    public Poller(CompletionQueue queue, Handler handler, BooleanSupplier retry) {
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
        return poll(timeout) != BUSY;
    }

    /** Takes what has arrived without waiting, unless another thread is polling. A flood cannot keep it for long. */
    void catchUp() {
        // After a quiet time a transport hands its first message over alone, so any completion may have more behind it.
        int count = poll(Duration.ZERO);
        for (int i = 0; i < MAX_POLLS_TO_CATCH_UP && count >= (i == 0 ? 1 : FULL_POLL); i++) {
            count = poll(Duration.ZERO);
        }
    }

    /** Returns the number of completions, or {@link #BUSY}. */
    private int poll(Duration timeout) {
        if (!busy.compareAndSet(false, true)) {
            return BUSY;
        }
        try {
            return retry.getAsBoolean() ? 0 : queue.await(handler, timeout);
        } catch (ClosedException e) {
            drained = true;
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } finally {
            handler.endRun();
            busy.set(false);
        }
        return 0;
    }
}
