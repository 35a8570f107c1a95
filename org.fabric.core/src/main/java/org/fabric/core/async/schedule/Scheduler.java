package org.fabric.core.async.schedule;

import static java.util.Objects.requireNonNull;

import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.Lock;
import java.util.stream.Stream;
import org.fabric.api.ClosedException;
import org.fabric.api.CompletionQueue;
import org.fabric.api.Endpoint;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.Peer;
import org.fabric.core.async.progress.CompletionDispatcher;
import org.fabric.core.async.progress.Progress;
import org.fabric.core.async.progress.RequestList;
import org.fabric.core.async.progress.Stages;
import org.fabric.core.async.schedule.Operation.State;
import org.jspecify.annotations.Nullable;

/**
 * Moves operations through their {@linkplain Operation.State states}. The methods need the lock held, unless they say
 * that they take it.
 */
public final class Scheduler {
    /** What an operation costs on the heap, beside its array. */
    private static final int OPERATION_BYTES = 256;

    private final Lock lock;
    private final Endpoint endpoint;
    private final CompletionQueue completions;
    private final CompletionDispatcher dispatcher;
    private final MemoryLedger ledger;
    private final Runnable beforeWait;
    private final long blockNanos;
    private final Condition retried;
    private final WorkQueues queues = new WorkQueues();

    /** The operations that are POSTED or DETAINED. Those that are QUEUED are in their queues' backlogs. */
    private final RequestList<Operation<?>> active = new RequestList<>();

    private final Set<WorkQueue> backlogged = new LinkedHashSet<>();
    private volatile boolean anyBacklog;

    /** Counts only those that others were queued behind, so that traffic to one peer is no reason to wait for another. */
    private long completedTransmits;

    /**
     * Creates a scheduler.
     *
     * @param beforeWait makes sure that somebody polls while a caller waits here
     * @param blockNanos how long a caller may wait for room
     */
    public Scheduler(
            Lock lock,
            Endpoint endpoint,
            CompletionQueue completions,
            CompletionDispatcher dispatcher,
            MemoryLedger ledger,
            Runnable beforeWait,
            long blockNanos) {
        this.lock = lock;
        this.endpoint = endpoint;
        this.completions = completions;
        this.dispatcher = dispatcher;
        this.ledger = ledger;
        this.beforeWait = beforeWait;
        this.blockNanos = blockNanos;
        retried = lock.newCondition();
    }

    public boolean hasRoom(Operation<?> operation) {
        return queues.of(operation.peer).hasRoom(operation.copiedBytes);
    }

    public boolean hasRoomInTurn(Peer peer, long bytes) {
        return queues.of(peer).hasRoomInTurn(bytes);
    }

    /**
     * Gives an idle operation room, and waits for that if need be. A stage cannot wait, so it need not take turns, and
     * its transmits overdraw.
     *
     * @throws FabricException if there is no room in time
     */
    public void admit(Operation<?> operation) {
        admit(operation, Long.MAX_VALUE);
    }

    /** Admits an operation as {@link #admit(Operation)} does, with a further limit on the wait. */
    public void admit(Operation<?> operation, long maxWaitNanos) {
        WorkQueue queue = queues.of(operation.peer);
        if (queue.hasRoomInTurn(operation.copiedBytes)) {
            queue.acquire(operation.copiedBytes);
        } else if (Stages.isCallerInStage() && (operation.peer != null || queue.hasRoom(0))) {
            if (!queue.hasRoom(operation.copiedBytes)) {
                overdraw(operation, queue);
            }
            queue.acquire(operation.copiedBytes);
        } else {
            beforeWait.run();
            queue.acquireInTurn(operation.copiedBytes, lock.newCondition(), Math.min(maxWaitNanos, patienceNanos()));
        }
        operation.queue = queue;
        operation.state = State.ADMITTED;
    }

    /** Returns a future that completes when a peer's queue has room. It takes the lock. */
    public CompletableFuture<Void> whenWritable(Progress progress, Peer peer, long bytes) {
        lock.lock();
        try {
            WorkQueue queue = queues.of(peer);
            RoomRequest request = new RoomRequest(progress, lock, dispatcher, queue, bytes);
            if (queue.isWritable(bytes)) {
                request.settle(null, null);
            } else {
                queue.listen(request);
            }
            return request;
        } finally {
            lock.unlock();
        }
    }

    /** Makes an idle or detained operation ready to be posted, whatever the limits. */
    public void readmit(Operation<?> operation) {
        if (operation.queue == null) {
            WorkQueue queue = queues.of(operation.peer);
            queue.acquire(operation.copiedBytes);
            operation.queue = queue;
        }
        leaveList(operation, State.ADMITTED);
    }

    /** Posts an admitted operation, or queues it behind what the endpoint has refused. If that throws, it is idle. */
    public void post(Operation<?> operation) {
        WorkQueue queue = requireNonNull(operation.queue);
        try {
            if (queue.backlog.isEmpty() && operation.start()) {
                activate(operation, State.POSTED);
            } else {
                enqueue(operation, queue);
            }
        } finally {
            if (operation.state == State.ADMITTED) {
                dismiss(operation);
            }
        }
    }

    /** Admits and posts an idle operation if both can be done at once, and otherwise leaves it idle. */
    public boolean tryPost(Operation<?> operation) {
        WorkQueue queue = queues.of(operation.peer);
        boolean posted = queue.hasRoomInTurn(operation.copiedBytes) && queue.backlog.isEmpty() && operation.start();
        if (posted) {
            queue.acquire(operation.copiedBytes);
            operation.queue = queue;
            activate(operation, State.POSTED);
        }
        return posted;
    }

    /** Lets an operation keep its room while it has nothing posted. */
    public void detain(Operation<?> operation) {
        leaveList(operation, State.ADMITTED);
        activate(operation, State.DETAINED);
    }

    /** Makes an operation idle if it is queued, or is a posted receive that no message has matched. */
    public boolean withdraw(Operation<?> operation) {
        if (operation.state == State.POSTED && operation.peer == null && cancel(operation)) {
            operation.staleCompletions++;
        } else if (operation.state != State.QUEUED) {
            return false;
        } else if (operation.equals(requireNonNull(operation.queue).backlog.first())) {
            // The endpoint may accept the one behind it.
            completions.signal();
        }
        dismiss(operation);
        return true;
    }

    /** Makes an operation idle that the endpoint does not have. */
    public void dismiss(Operation<?> operation) {
        leaveList(operation, State.IDLE);
        operation.freeRoom();
    }

    /** Notes a completion of an operation, and returns false if it belongs to a posting that was given up. */
    public boolean acceptCompletion(Operation<?> operation) {
        if (operation.staleCompletions > 0) {
            operation.staleCompletions--;
            return false;
        }
        if (operation.peer != null) {
            noteProgress(operation);
        }
        return operation.state == State.POSTED;
    }

    /** Hands an operation's outcome to the dispatcher. */
    public <T extends @Nullable Object> void end(
            Operation<T> operation, @Nullable T result, @Nullable RuntimeException failure) {
        leaveList(operation, State.ENDED);
        dispatcher.end(operation, result, failure);
    }

    /** Returns the operations that are queued, posted or detained. */
    public List<Operation<?>> unfinished() {
        return Stream.concat(active.stream(), backlogged.stream().flatMap(queue -> queue.backlog.stream()))
                .toList();
    }

    /** Offers the endpoint what it has refused, and returns whether any of that has failed. It takes the lock. */
    public boolean retry() {
        return anyBacklog && retryBacklogs();
    }

    /** Waits for the queued transmits to be posted, for as long as those before them keep completing. It takes the lock. */
    public void linger(long patienceNanos) {
        beforeWait.run();
        boolean interrupted = false;
        lock.lock();
        try {
            long left = patienceNanos;
            while (left > 0 && backlogged.stream().anyMatch(queue -> queue.peer != null)) {
                long completed = completedTransmits;
                try {
                    left = retried.awaitNanos(left);
                } catch (InterruptedException e) {
                    interrupted = true;
                }
                left = completedTransmits == completed ? left : patienceNanos;
            }
        } finally {
            lock.unlock();
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    /** Ends what is left once the endpoint has closed. The caller of an admitted operation finds that out itself. */
    public void failAll(FabricException cause) {
        for (Operation<?> operation : unfinished()) {
            if (operation.state != State.ENDED && operation.state != State.IDLE) {
                operation.abort(cause);
            }
        }
        backlogged.clear();
        retried.signalAll();
    }

    /** Returns the failure of an accepted operation that could not be posted later. */
    public static RuntimeException failureToPost(RuntimeException cause) {
        return cause instanceof ClosedException
                ? new FabricException(ErrorCode.CANCELED, "canceled before it began: " + cause.getMessage(), cause)
                : cause;
    }

    private long patienceNanos() {
        return Stages.isCallerInStage() ? 0 : blockNanos;
    }

    private void overdraw(Operation<?> operation, WorkQueue queue) {
        SharedCopy shared = operation.sharedCopy;
        if (!ledger.admitsUnsent() && (shared == null || shared.holders == 0)) {
            throw new FabricException(
                    ErrorCode.NO_MEMORY,
                    queue + " are unfinished, and stages have filled a quarter of the heap with such transmits;"
                            + " chain them with thenCompose or whenWritable");
        }
        if (queue.overdraft == null) {
            queue.overdraft = ledger.open(requireNonNull(queue.peer));
        }
        operation.overdraft = queue.overdraft;
        queue.overdraft.addUnsent(ownBytesOf(operation));
        if (shared != null) {
            queue.overdraft.addShared(shared);
        }
    }

    private static void refund(Operation<?> operation, MemoryLedger.Account account) {
        operation.overdraft = null;
        account.addUnsent(-ownBytesOf(operation));
        if (operation.sharedCopy != null) {
            account.refundShared(operation.sharedCopy);
        }
    }

    private static long ownBytesOf(Operation<?> operation) {
        return OPERATION_BYTES + (operation.sharedCopy == null ? operation.copiedBytes : 0);
    }

    private void noteProgress(Operation<?> transmit) {
        WorkQueue queue = transmit.queue;
        if (queue != null && !queue.backlog.isEmpty()) {
            completedTransmits++;
        }
        if (queue != null && queue.overdraft != null) {
            queue.overdraft.noteProgress(transmit.copiedBytes + OPERATION_BYTES);
        }
    }

    private void activate(Operation<?> operation, State state) {
        active.addLast(operation);
        operation.state = state;
    }

    private void enqueue(Operation<?> operation, WorkQueue queue) {
        if (backlogged.add(queue)) {
            anyBacklog = true;
            // The polling thread must be refused itself, or room in the endpoint would not end its wait.
            completions.signal();
        }
        queue.backlog.addLast(operation);
        operation.state = State.QUEUED;
    }

    private void leaveList(Operation<?> operation, State next) {
        switch (operation.state) {
            case QUEUED -> requireNonNull(operation.queue).backlog.remove(operation);
            case POSTED, DETAINED -> active.remove(operation);
            case IDLE, ADMITTED, ENDED -> {}
        }
        operation.state = next;
        if (operation.overdraft != null && next != State.ADMITTED) {
            refund(operation, operation.overdraft);
        }
    }

    private boolean retryBacklogs() {
        lock.lock();
        try {
            boolean failed = false;
            for (WorkQueue queue : backlogged) {
                failed |= postBacklog(queue);
            }
            backlogged.removeIf(queue -> queue.backlog.isEmpty());
            anyBacklog = !backlogged.isEmpty();
            retried.signalAll();
            return failed;
        } finally {
            lock.unlock();
        }
    }

    /** Posts until the endpoint refuses, and returns whether any operation has failed. */
    private boolean postBacklog(WorkQueue queue) {
        boolean failed = false;
        for (Operation<?> oldest = queue.backlog.first(); oldest != null; oldest = queue.backlog.first()) {
            try {
                if (!oldest.start()) {
                    break;
                }
                queue.backlog.remove(oldest);
                activate(oldest, State.POSTED);
            } catch (RuntimeException e) {
                oldest.abort(failureToPost(e));
                failed = true;
            }
        }
        return failed;
    }

    private boolean cancel(Operation<?> operation) {
        try {
            return endpoint.cancel(operation);
        } catch (ClosedException e) {
            return false;
        }
    }
}
