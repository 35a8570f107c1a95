package org.fabric.core.async;

import java.util.ArrayDeque;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.Lock;
import org.fabric.api.FabricException;
import org.fabric.core.async.progress.CompletionDispatcher;
import org.fabric.core.async.progress.Progress;
import org.fabric.core.async.progress.Request;
import org.fabric.core.async.progress.RequestList;
import org.jspecify.annotations.Nullable;

/** Gives each error that belongs to no operation to one future of {@link org.fabric.api.AsyncEndpoint#nextFault()}. */
final class FaultQueue {
    private static final int MAX_FAULTS = 1024;

    /**
     * Where a request for a fault is. It is idle when it is new and after its last caller has stopped waiting, so that it
     * does not swallow the next fault.
     *
     * <pre>
     *   IDLE ◀──▶ LISTENING ──▶ FINISHED
     *     └────────────────────────▲
     * </pre>
     */
    private enum State {
        IDLE,
        LISTENING,
        /** It has ended, or has been withdrawn. */
        FINISHED
    }

    private final Lock lock;
    private final CompletionDispatcher dispatcher;
    private final Progress progress;
    private final ArrayDeque<FabricException> faults = new ArrayDeque<>();
    private final RequestList<FaultRequest> listeners = new RequestList<>();

    /** Why no more faults will come, once that is so. */
    private @Nullable FabricException closure;

    FaultQueue(Lock lock, CompletionDispatcher dispatcher, Progress progress) {
        this.lock = lock;
        this.dispatcher = dispatcher;
        this.progress = progress;
    }

    CompletableFuture<FabricException> next() {
        FaultRequest request = new FaultRequest(progress);
        listen(request);
        return request;
    }

    /** Gives a fault to the oldest future that waits for one, or keeps it. Returns false if it had to keep it. */
    boolean offer(FabricException fault) {
        lock.lock();
        try {
            FaultRequest listener = listeners.first();
            if (listener != null) {
                end(listener, fault, null);
            } else if (faults.size() < MAX_FAULTS) {
                faults.addLast(fault);
            }
            return listener != null;
        } finally {
            lock.unlock();
        }
    }

    /** Fails the futures that wait. The lock must be held. */
    void close(FabricException cause) {
        closure = cause;
        listeners.stream().toList().forEach(listener -> end(listener, null, cause));
    }

    private void listen(FaultRequest request) {
        lock.lock();
        try {
            if (request.state != State.IDLE) {
                return;
            }
            if (faults.isEmpty() && closure == null) {
                listeners.addLast(request);
                request.state = State.LISTENING;
                return;
            }
            FabricException fault = faults.pollFirst();
            end(request, fault, fault == null ? closure : null);
        } finally {
            lock.unlock();
        }
        dispatcher.dispatchAhead(request);
        dispatcher.dispatchWithoutStages();
    }

    /** Takes a request off the list, and returns false if it has finished already. */
    private boolean leave(FaultRequest request, State next) {
        lock.lock();
        try {
            if (request.state == State.FINISHED) {
                return false;
            }
            if (request.state == State.LISTENING) {
                listeners.remove(request);
            }
            request.state = next;
            return true;
        } finally {
            lock.unlock();
        }
    }

    private void end(FaultRequest request, @Nullable FabricException fault, @Nullable FabricException failure) {
        leave(request, State.FINISHED);
        dispatcher.end(request, fault, failure);
    }

    private final class FaultRequest extends Request<FabricException> {
        State state = State.IDLE;

        FaultRequest(Progress progress) {
            super(progress);
        }

        @Override
        protected boolean withdraw() {
            return leave(this, State.FINISHED);
        }

        @Override
        protected void onInterest() {
            listen(this);
        }

        @Override
        protected void onLook() {
            listen(this);
        }

        @Override
        protected boolean onWaitGivenUp() {
            lock.lock();
            try {
                if (isWatched() || leave(this, State.IDLE)) {
                    return true;
                }
            } finally {
                lock.unlock();
            }
            dispatcher.dispatchAhead(this);
            return false;
        }
    }
}
