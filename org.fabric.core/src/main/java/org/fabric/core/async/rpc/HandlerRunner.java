package org.fabric.core.async.rpc;

import java.util.concurrent.Executor;
import java.util.concurrent.locks.Lock;
import org.fabric.api.ErrorCode;
import org.fabric.core.async.progress.CompletionDispatcher;
import org.fabric.core.async.progress.Progress;
import org.fabric.core.async.progress.Task;
import org.fabric.core.async.progress.TimerThread;
import org.fabric.core.async.schedule.MemoryLedger;
import org.jspecify.annotations.Nullable;

/**
 * Finds threads for the requests that may run. Without an executor, each request gets a task of the endpoint's thread.
 * With one, such a task hands out <i>tickets</i>: tasks of the executor that each take whichever request is next when they
 * start. So the executor's queue has no say in the order, and a request that is canceled there holds no memory. A
 * ticket goes on to the requests that the executor has had no room for, so a full executor fails no call.
 */
final class HandlerRunner {
    /** How long handlers may start without a look at the network, for cancels and for other clients' requests. */
    private static final long BURST_NANOS = 100_000;

    // An executor's thread is busy for a moment after its ticket has ended. A rejection within this time is tried
    // again.
    private static final long GRACE_NANOS = 250_000_000;
    private static final long RETRY_NANOS = 1_000_000;

    private final Lock lock;
    private final CompletionDispatcher dispatcher;
    private final Progress progress;
    private final MemoryLedger ledger;
    private final RunQueue requests;
    private final Invoker invoker;
    private final @Nullable Executor executor;
    private final Runnable ticket = this::redeemTicket;

    /** Whether a task waits for the endpoint's thread. One at a time does, so that stages get their turns too. */
    private boolean scheduled;

    // The tickets that have not started, and those that have not ended.
    private int tickets;
    private int openTickets;

    private long lastTicketEndNanos;
    private boolean retryDue;
    private boolean halted;
    private long lastReadNanos;

    HandlerRunner(
            Lock lock,
            CompletionDispatcher dispatcher,
            Progress progress,
            MemoryLedger ledger,
            RunQueue requests,
            Invoker invoker,
            @Nullable Executor executor) {
        this.lock = lock;
        this.dispatcher = dispatcher;
        this.progress = progress;
        this.ledger = ledger;
        this.requests = requests;
        this.invoker = invoker;
        this.executor = executor;
        lastReadNanos = progress.nanoTime() - BURST_NANOS;
        lastTicketEndNanos = progress.nanoTime() - GRACE_NANOS;
    }

    /** Makes sure that a thread comes for each request that may run. */
    void schedule() {
        if (!scheduled && !halted && requests.size() > tickets) {
            dispatcher.endAndWake(executor == null ? new HandleNext() : new IssueTickets(executor), null, null);
            scheduled = true;
        }
    }

    void halt() {
        halted = true;
    }

    private @Nullable IncomingRequest take() {
        return halted ? null : requests.take();
    }

    private void redeemTicket() {
        for (IncomingRequest request = next(true); request != null; request = next(false)) {
            invoker.invoke(request);
        }
    }

    /** Returns a ticket's next request, or null when the ticket ends. */
    private @Nullable IncomingRequest next(boolean isFirst) {
        lock.lock();
        try {
            tickets -= isFirst ? 1 : 0;
            // An interrupt may be the executor's shutdown, and is not for the next handler in any case.
            boolean goesOn = isFirst
                    || (requests.size() > tickets && !Thread.currentThread().isInterrupted());
            IncomingRequest request = goesOn && ledger.admitsStage() ? take() : null;
            if (request == null) {
                openTickets--;
                lastTicketEndNanos = progress.nanoTime();
                schedule();
            }
            return request;
        } finally {
            lock.unlock();
        }
    }

    /**
     * Takes back tickets that the executor has no room for, and tries again if one of ours has just ended. If none is open
     * either, their requests have no way to run.
     */
    private void onRejection(int count, long triedNanos, Throwable rejection) {
        lock.lock();
        try {
            tickets -= count;
            openTickets -= count;
            if (triedNanos - lastTicketEndNanos < GRACE_NANOS) {
                retrySoon();
                return;
            }
            IncomingRequest request = openTickets == 0 ? take() : null;
            if (request != null) {
                String cause = "has not handled the call, as its executor gave a "
                        + rejection.getClass().getName();
                request.window.fail(request, ErrorCode.TRY_AGAIN, cause);
                schedule();
            }
        } finally {
            lock.unlock();
        }
    }

    private void retrySoon() {
        if (!retryDue) {
            retryDue = true;
            TimerThread.schedule(RETRY_NANOS, this::retry);
        }
    }

    private void retry() {
        lock.lock();
        try {
            retryDue = false;
            schedule();
        } finally {
            lock.unlock();
        }
    }

    /** A task of the endpoint's thread. It claims its requests only after it has read the network, if that is due. */
    private abstract class Turn extends Task {
        private boolean readsFirst;

        Turn() {
            super(HandlerRunner.this.progress);
        }

        /** Takes its share of the requests, under the lock. */
        abstract void claim();

        /** Runs the application's code, outside the lock. */
        abstract void work();

        @Override
        protected final void onDispatch() {
            readsFirst = progress.nanoTime() - lastReadNanos >= BURST_NANOS;
            if (!readsFirst) {
                begin();
            }
        }

        @Override
        protected final void run() {
            if (readsFirst) {
                progress.pollNow();
                lock.lock();
                try {
                    lastReadNanos = progress.nanoTime();
                    begin();
                } finally {
                    lock.unlock();
                }
            }
            work();
        }

        /** The next task is scheduled before this one works, so that it can pass a handler that blocks. */
        private void begin() {
            scheduled = false;
            claim();
            schedule();
        }
    }

    /** Handles one request on the endpoint's thread. */
    private final class HandleNext extends Turn {
        private @Nullable IncomingRequest request;

        @Override
        void claim() {
            request = request != null ? request : take();
        }

        @Override
        void work() {
            IncomingRequest taken = request;
            request = null;
            if (taken != null) {
                invoker.invoke(taken);
                Thread.interrupted(); // The next handler is not the one that was interrupted.
            }
        }
    }

    /** Calls the executor, which is the application's code and may block or run a ticket at once. */
    private final class IssueTickets extends Turn {
        private final Executor target;
        private int count;

        IssueTickets(Executor target) {
            this.target = target;
        }

        @Override
        void claim() {
            int more = Math.max(0, requests.size() - tickets);
            tickets += more;
            openTickets += more;
            count += more;
        }

        @Override
        void work() {
            long start = progress.nanoTime();
            try {
                for (; count > 0; count--) {
                    target.execute(ticket);
                }
            } catch (RuntimeException | OutOfMemoryError e) {
                onRejection(count, start, e);
                count = 0;
            }
        }
    }
}
