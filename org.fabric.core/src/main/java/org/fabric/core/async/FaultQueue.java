package org.fabric.core.async;

import java.util.ArrayDeque;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.Lock;
import org.fabric.api.FabricException;
import org.fabric.core.async.progress.CompletionDispatcher;
import org.fabric.core.async.progress.Progress;
import org.fabric.core.async.progress.Request;
import org.fabric.core.async.progress.RequestList;
import org.fabric.core.async.transmit.DeliveryFailures;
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

    /** A fault that waits to be asked for, and the loss that it tells of, if any. */
    private record Fault(FabricException error, DeliveryFailures.@Nullable Loss loss) {}

    private final Lock lock;
    private final CompletionDispatcher dispatcher;
    private final Progress progress;
    private final DeliveryFailures failures;
    private final ArrayDeque<Fault> faults = new ArrayDeque<>();
    private final RequestList<FaultRequest> listeners = new RequestList<>();

    /** Why no more faults will come, once that is so. */
    private @Nullable FabricException closure;

    FaultQueue(Lock lock, CompletionDispatcher dispatcher, Progress progress, DeliveryFailures failures) {
        this.lock = lock;
        this.failures = failures;
        this.dispatcher = dispatcher;
        this.progress = progress;
    }

    CompletableFuture<FabricException> next() {
        FaultRequest request = new FaultRequest(progress);
        listen(request);
        return request;
    }

    /**
     * Gives a fault to the oldest future that waits for one, or keeps it.
     *
     * @param isLoss whether it tells of lost messages, which closing must report if nobody asks for the fault
     */
    void add(FabricException error, boolean isLoss) {
        lock.lock();
        try {
            FaultRequest listener = listeners.first();
            if (listener != null) {
                end(listener, error, null);
                return;
            }
            Fault fault = new Fault(error, isLoss ? failures.add(error) : null);
            if (faults.size() < MAX_FAULTS) {
                faults.addLast(fault);
            }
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
            if (faults.isEmpty()) {
                end(request, null, closure);
            } else {
                end(request, takeOldest(), null);
            }
        } finally {
            lock.unlock();
        }
        dispatcher.dispatchAhead(request);
        dispatcher.dispatchWithoutStages();
    }

    private FabricException takeOldest() {
        Fault fault = faults.removeFirst();
        if (fault.loss() != null) {
            fault.loss().notice();
        }
        return fault.error();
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
                if (!isWatched()) {
                    leave(this, State.IDLE);
                }
            } finally {
                lock.unlock();
            }
            dispatcher.dispatchAhead(this);
            return !isBeingPublished();
        }
    }
}
