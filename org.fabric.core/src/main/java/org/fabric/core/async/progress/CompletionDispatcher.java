package org.fabric.core.async.progress;

import java.util.Objects;
import java.util.concurrent.locks.Lock;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Completes the futures of ended requests, one at a time and in the order in which they ended, so that their stages see
 * messages in order. The thread that is doing so has the <i>turn</i>.
 *
 * <p>An application's thread completes only futures that have no stage, and leaves the rest to the endpoint's thread. A
 * stage would otherwise run under that thread's locks, and within its time limit.
 */
public final class CompletionDispatcher {
    private final Lock lock;
    private final ProgressThread progressThread;
    private final BooleanSupplier admitsStage;
    private final StageWatchdog watchdog;
    private final RequestList<Request<?>> ended = new RequestList<>();

    /** The thread that has the turn. */
    private @Nullable Thread holder;

    /** How many requests have been dispatched in turn, by which the watchdog tells one stage from the next. */
    private long dispatched;

    /** Takes what says, under the lock, whether stages may run. It must wake the thread when they may again. */
    public CompletionDispatcher(Lock lock, ProgressThread progressThread, BooleanSupplier admitsStage) {
        this.admitsStage = admitsStage;
        this.lock = lock;
        this.progressThread = progressThread;
        watchdog = new StageWatchdog(this::inspect);
    }

    /**
     * Ends a request with a result or a failure. The lock must be held. A caller that is not polling must call
     * {@link #dispatchWithoutStages()} once it has let go of the lock.
     */
    public <T extends @Nullable Object> void end(
            Request<T> request, @Nullable T result, @Nullable RuntimeException failure) {
        ended.addLast(request);
        request.end(result, failure);
    }

    /** Ends a request, and leaves its future to the endpoint's thread. The lock must be held. */
    public <T extends @Nullable Object> void endAndWake(
            Request<T> request, @Nullable T result, @Nullable RuntimeException failure) {
        end(request, result, failure);
        progressThread.wake();
    }

    /** Returns whether the caller is a stage that others follow at once. The lock must be held. */
    public boolean isCallerInBurst() {
        return !ended.isEmpty() && Thread.currentThread().equals(holder);
    }

    /** Completes futures up to the first that has a stage. Returns false if it has left one to the endpoint's thread. */
    public boolean dispatchWithoutStages() {
        if (dispatch(false)) {
            progressThread.wake();
            return false;
        }
        return true;
    }

    /** Leaves the ended requests to the endpoint's thread, for a caller that must never run a stage. */
    public void wakeIfAnyEnded() {
        if (hasWork()) {
            progressThread.wake();
        }
    }

    /** Completes the caller's own future out of turn, if it has ended and has no stage. No other stage can delay it. */
    public void dispatchAhead(Request<?> request) {
        if (!request.hasEnded() || request.hasStages()) {
            return;
        }
        lock.lock();
        try {
            if (!ended.holds(request)) {
                return;
            }
            take(request);
        } finally {
            lock.unlock();
        }
        publish(request);
    }

    /** Makes sure that no stage is keeping the endpoint's thread from polling, without waiting for the watchdog. */
    public void freeProgressThread() {
        lock.lock();
        try {
            if (holder != null) {
                progressThread.replace(holder);
            }
        } finally {
            lock.unlock();
        }
    }

    /** Completes futures until none is left, unless another thread has the turn. Returns whether any had a stage. */
    boolean dispatchAll() {
        return dispatch(true);
    }

    /** Returns whether a future can be completed, and no thread has the turn. */
    boolean hasWork() {
        lock.lock();
        try {
            Request<?> first = ended.first();
            return holder == null && first != null && (!first.hasStages() || admitsStage.getAsBoolean());
        } finally {
            lock.unlock();
        }
    }

    /** Returns whether every ended request has been published. */
    boolean isIdle() {
        lock.lock();
        try {
            return holder == null && ended.isEmpty();
        } finally {
            lock.unlock();
        }
    }

    <T> T locked(Supplier<T> action) {
        lock.lock();
        try {
            return action.get();
        } finally {
            lock.unlock();
        }
    }

    /** Frees the turn after an error has stopped its holder. */
    void releaseTurn() {
        lock.lock();
        try {
            holder = null;
        } finally {
            lock.unlock();
        }
    }

    /** Returns whether it met a future that has a stage. */
    private boolean dispatch(boolean runsStages) {
        try {
            return takeTurn(runsStages);
        } catch (VirtualMachineError e) {
            releaseTurn();
            progressThread.wake();
            throw e;
        }
    }

    /** It stops if another thread has the turn: from the start, or since the watchdog took the turn from this one. */
    private boolean takeTurn(boolean runsStages) {
        Thread expectedHolder = null;
        boolean metStage = false;
        while (true) {
            Request<?> request;
            lock.lock();
            try {
                if (!Objects.equals(holder, expectedHolder)) {
                    return metStage;
                }
                request = ended.first();
                boolean staged = request != null && request.hasStages();
                metStage |= staged;
                if (request == null || (staged && !(runsStages && admitsStage.getAsBoolean()))) {
                    holder = null;
                    return metStage;
                }
                // Even a future without a stage needs watching, as one can be added at any moment.
                watchdog.arm();
                if (expectedHolder == null) {
                    expectedHolder = Thread.currentThread();
                    holder = expectedHolder;
                }
                dispatched++;
                take(request);
            } finally {
                lock.unlock();
            }
            publish(request);
        }
    }

    private void take(Request<?> request) {
        ended.remove(request);
        request.onDispatch();
    }

    /** If the heap or the stack runs out meanwhile, the request goes back, so that its future still completes. */
    private void publish(Request<?> request) {
        try {
            request.publish();
        } catch (VirtualMachineError e) {
            putBack(request);
            throw e;
        }
    }

    private void putBack(Request<?> request) {
        lock.lock();
        try {
            ended.addLast(request);
        } finally {
            lock.unlock();
        }
        progressThread.wake();
    }

    /** Acts on the watchdog's verdict. Under the lock, the holder cannot leave its stage meanwhile. */
    private void inspect() {
        lock.lock();
        try {
            Thread thread = holder;
            StageWatchdog.Verdict verdict = watchdog.check(thread, dispatched);
            if (thread == null || verdict == StageWatchdog.Verdict.MOVING) {
                return;
            }
            if (progressThread.replace(thread) && verdict == StageWatchdog.Verdict.BLOCKED) {
                holder = null;
                progressThread.detach(thread);
            }
        } finally {
            lock.unlock();
        }
        wakeIfAnyEnded();
    }
}
