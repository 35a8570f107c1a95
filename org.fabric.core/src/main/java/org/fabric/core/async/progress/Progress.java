package org.fabric.core.async.progress;

import java.lang.ref.Reference;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.fabric.api.AsyncEndpoint;
import org.fabric.api.EndpointStack;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Shares the polling of one endpoint between the threads that wait for its futures and the endpoint's own thread.
 *
 * <p>Waking a thread takes many times as long as a message does. So a caller polls for its own outcome, and wakes nobody
 * when it has it. The endpoint's thread meanwhile <i>stands by</i>: it sleeps in short naps, and polls again after a nap
 * in which no caller has polled. It polls again at once when a caller parks, adds a stage, or looks at an unfinished
 * future.
 */
public final class Progress {
    private static final Logger LOG = LoggerFactory.getLogger(AsyncEndpoint.class);
    private static final Duration FOREVER = ChronoUnit.FOREVER.getDuration();

    /** How long a caller polls before it parks. It cannot be woken meanwhile, and by then a hand-over costs little. */
    private static final long CALLER_POLL_NANOS = 1_000_000;

    /** Each nap takes some microseconds from the callers, and after their last poll two naps can pass. */
    private static final long NAP_NANOS = 500_000;

    // The stages of allOf and anyOf are added unseen, and would have to wait for a nap to end. So for a while after any
    // stage, the thread polls whenever it can, and naps only briefly when it cannot.
    private static final long AFTER_STAGE_NANOS = 2_000_000;
    private static final long BRIEF_NAP_NANOS = 20_000;

    // The heap that closing may need, and how often to look for it.
    private static final int CLOSING_BYTES = 1 << 20;
    private static final long MEMORY_PAUSE_NANOS = 100_000_000;

    private final Poller poller;
    private final CompletionDispatcher dispatcher;
    private final ProgressThread thread;
    private final LongSupplier clock;
    private final RecentWaiters waiters = new RecentWaiters();

    /** The first error of polling. The endpoint closes after one, as a transport may have stopped half way. */
    private volatile @Nullable Throwable breakdown;

    /** Takes a clock in nanoseconds. */
    public Progress(Poller poller, CompletionDispatcher dispatcher, ProgressThread thread, LongSupplier clock) {
        this.poller = poller;
        this.dispatcher = dispatcher;
        this.thread = thread;
        this.clock = clock;
    }

    /**
     * Starts the endpoint's thread, which runs until the stack has closed.
     *
     * @param failAll ends every request that is left then
     */
    public void start(EndpointStack stack, Consumer<FabricException> failAll) {
        thread.start(() -> {
            serve();
            boolean done = false;
            while (!done) {
                try {
                    shutDown(stack, failAll);
                    done = true;
                } catch (OutOfMemoryError e) {
                    // If this thread ended, nothing would ever end the futures or a close.
                    breakDown(e);
                }
            }
        });
    }

    /** Takes in what has arrived without waiting, for a stage that must not act on an old view of the network. */
    public void pollNow() {
        try {
            if (isServing()) {
                poller.catchUp();
            }
        } catch (RuntimeException | Error e) {
            breakDown(e);
        }
    }

    public long nanoTime() {
        return clock.getAsLong();
    }

    /** Makes sure that somebody polls from now on. */
    public void resume() {
        thread.resume();
    }

    /** Runs an action under the endpoint's lock. */
    <T> T locked(Supplier<T> action) {
        return dispatcher.locked(action);
    }

    /** Makes sure that somebody polls for a thread that is about to park until a future completes. */
    void expect(CompletableFuture<?> future) {
        waiters.add(future instanceof EndpointFuture<?> own ? own::isSettled : future::isDone, nanoTime());
        if (!poller.isBusy()) {
            thread.wake();
        }
    }

    /** Polls on the caller's thread for a while, and completes the request's future if the request ends meanwhile. */
    void drive(Request<?> request, long startNanos, long timeoutNanos) {
        // Virtual threads come in thousands, and would take the polling from each other.
        if (!request.isOver() && isServing() && !VirtualThreads.isCurrent()) {
            try {
                pollUntilOver(request, startNanos, Math.min(timeoutNanos, CALLER_POLL_NANOS));
            } catch (RuntimeException | Error e) {
                breakDown(e);
            }
            if (isAnyoneParked() || !isServing()) {
                thread.wake();
            }
        }
        collect(request);
    }

    /** Completes the future of the caller's own request, if that has ended and has no stage. */
    void collect(Request<?> request) {
        if (!request.isSettled()) {
            dispatcher.dispatchAhead(request);
        }
    }

    /** It stops early where the endpoint's thread is polling, or has stages to run and may as well poll. */
    private void pollUntilOver(Request<?> request, long startNanos, long limitNanos) {
        thread.noteCallerPoll();
        long left = limitNanos;
        while (poller.tryPoll(Duration.ofNanos(left)) && dispatcher.dispatchWithoutStages() && !request.isOver()) {
            left = limitNanos - (nanoTime() - startNanos);
            if (left <= 0 || !isServing() || Thread.currentThread().isInterrupted()) {
                return;
            }
        }
    }

    private void serve() {
        try {
            long lastStageNanos = nanoTime() - AFTER_STAGE_NANOS;
            while (isServing()) {
                if (dispatcher.dispatchAll()) {
                    lastStageNanos = nanoTime();
                }
                if (!thread.isCurrent()) {
                    return;
                }
                Thread.interrupted(); // A stage may have set the flag, which would end every wait.
                boolean afterStage = nanoTime() - lastStageNanos < AFTER_STAGE_NANOS;
                if ((areCallersPolling() && !afterStage) || !thread.poll(this::pollOnce)) {
                    thread.standBy(afterStage ? BRIEF_NAP_NANOS : NAP_NANOS, this::isThreadNeeded);
                }
            }
        } catch (RuntimeException | Error e) {
            breakDown(e);
        }
    }

    /** Returns false if a caller is polling. */
    private boolean pollOnce() {
        return dispatcher.hasWork() || !isServing() || poller.tryPoll(FOREVER);
    }

    private boolean areCallersPolling() {
        return !isAnyoneParked() && thread.hasCallerPolled();
    }

    private boolean isThreadNeeded() {
        return dispatcher.hasWork() || (!poller.isBusy() && isAnyoneParked());
    }

    private boolean isAnyoneParked() {
        return !waiters.isEmpty() && waiters.anyWaits(nanoTime());
    }

    private boolean isServing() {
        return breakdown == null && !poller.isDrained();
    }

    private void breakDown(Throwable cause) {
        if (breakdown == null) {
            breakdown = cause;
        }
    }

    /** Closes the stack and completes every future. It can be called again after the heap has run out. */
    private void shutDown(EndpointStack stack, Consumer<FabricException> failAll) {
        if (breakdown != null) {
            awaitMemory();
            // A thread that has taken this one's place may be asleep.
            thread.wake();
        }
        if (!thread.isCurrent()) {
            return;
        }
        try {
            if (breakdown != null) {
                dispatcher.releaseTurn();
            }
            closeAndDrain(stack);
            failAll.accept(reasonForClosing());
            thread.noteAllEnded();
            completeAll();
        } catch (OutOfMemoryError e) {
            throw e;
        } catch (RuntimeException | Error e) {
            breakDown(e);
        }
        if (thread.isCurrent()) {
            thread.finish();
            if (breakdown != null) {
                LOG.error("{} has closed, as its progress failed", stack.endpoint(), breakdown);
            }
        }
    }

    /** Whatever becomes of the close, the futures must still be ended afterwards. */
    private void closeAndDrain(EndpointStack stack) {
        try {
            stack.close();
            while (!poller.isDrained()) {
                Thread.interrupted();
                if (!poller.tryPoll(FOREVER)) {
                    LockSupport.parkNanos(BRIEF_NAP_NANOS);
                }
            }
        } catch (OutOfMemoryError e) {
            throw e;
        } catch (RuntimeException | Error e) {
            breakDown(e);
        }
    }

    private void completeAll() {
        dispatcher.dispatchAll();
        while (thread.isCurrent() && !dispatcher.isIdle()) {
            LockSupport.parkNanos(NAP_NANOS);
            dispatcher.dispatchAll();
        }
    }

    private FabricException reasonForClosing() {
        Throwable cause = breakdown;
        if (cause == null) {
            return new FabricException(ErrorCode.CANCELED, "canceled: the endpoint was closed");
        }
        ErrorCode code = cause instanceof OutOfMemoryError ? ErrorCode.NO_MEMORY : ErrorCode.CANCELED;
        return new FabricException(code, "the endpoint has closed, as its progress failed: " + cause, cause);
    }

    /** A close that ran out of memory half way could not be taken up again. */
    @SuppressWarnings("ReachabilityFenceUsage") // The fence only keeps the compiler from removing the allocation.
    private static void awaitMemory() {
        while (true) {
            try {
                Reference.reachabilityFence(new byte[CLOSING_BYTES]);
                return;
            } catch (OutOfMemoryError e) {
                LockSupport.parkNanos(MEMORY_PAUSE_NANOS);
            }
        }
    }
}
