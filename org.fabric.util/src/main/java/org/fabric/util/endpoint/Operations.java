package org.fabric.util.endpoint;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.ObjLongConsumer;
import java.util.function.Predicate;
import org.fabric.api.Completion;
import org.fabric.api.Endpoint;
import org.fabric.api.ErrorCode;
import org.fabric.util.memory.BufferGate;
import org.fabric.util.queue.ToolkitCompletionQueue;
import org.fabric.util.queue.ToolkitCounter;
import org.jspecify.annotations.Nullable;

/** The operations of one endpoint: their pool, their limits, and the one place where each ends. */
final class Operations {
    /**
     * Operations beyond this many are not kept for reuse, so that a burst leaves neither memory nor long scans behind.
     */
    private static final int POOL_LIMIT = 1 << 14;

    // The usual operation has nothing to do at its end but join a queue.
    private static final int PLAIN = Operation.PENDING | Operation.REPORTED;
    private static final int PLAIN_MASK = PLAIN | Operation.SERVED | Operation.ATTACHED;

    final Traffic traffic = new Traffic();

    private final Endpoint endpoint;
    private final ToolkitCompletionQueue transmitQueue;
    private final ToolkitCompletionQueue receiveQueue;
    private final BufferGate gate;
    private final int transmitLimit;
    private final int receiveLimit;

    private final List<Operation> all = new ArrayList<>();
    private final PostedReceives posted = new PostedReceives(all);
    private @Nullable Operation free;
    private int surplus;

    private int transmits;
    private int receives;
    private int served;
    private boolean refused;
    private boolean refusedAtLimit;
    private long refusals;
    private long errors;

    Operations(Endpoint endpoint, Bindings bindings) {
        this.endpoint = endpoint;
        gate = bindings.gate();
        transmitQueue = bindings.transmitQueue();
        receiveQueue = bindings.receiveQueue();
        transmitLimit = bindings.info().transmitQueueSize();
        receiveLimit = bindings.info().receiveQueueSize();
    }

    Endpoint endpoint() {
        return endpoint;
    }

    /** The limit is for each peer, or one that has stalled could use it up for all. */
    boolean canTransmit(Source target) {
        return transmitQueue.admits() && belowLimit(target.pendingTransmits, transmitLimit);
    }

    boolean canReceive() {
        return receiveQueue.admits() && belowLimit(receives, receiveLimit);
    }

    int pendingTransmits() {
        return transmits;
    }

    boolean isServing() {
        return served > 0;
    }

    boolean isReceiveQueueFull() {
        return receiveQueue.isFull();
    }

    /** Counts a refusal, and returns the false that tells the application of it. */
    boolean refuse() {
        refusals++;
        refused = true;
        transmitQueue.noteRefusal();
        receiveQueue.noteRefusal();
        return false;
    }

    /** Ends the waits on both queues, if an operation has been refused since this last did. */
    void easeIfRefused() {
        if (refused) {
            refused = false;
            refusedAtLimit = false;
            transmitQueue.ease();
            receiveQueue.ease();
        }
    }

    Operation start(Completion.Kind kind, int flags, @Nullable ToolkitCounter counter, @Nullable Object context) {
        Operation operation = free == null ? grow() : free;
        free = operation.nextFree;
        operation.become(kind, flags | Operation.PENDING | (counter == null ? 0 : Operation.ATTACHED));
        if (counter != null) {
            operation.counter = counter;
        }
        operation.context = context;
        operation.tag = 0;
        operation.data = 0;
        operation.length = 0;
        operation.lostLength = 0;
        operation.offset = 0;
        hold(flags, 1);
        return operation;
    }

    /** Takes back an operation that was refused after all. */
    void withdraw(Operation operation) {
        release(operation);
        operation.dropAttachments();
        operation.recycle();
    }

    /** Ends an operation of which nothing was transferred. */
    void fail(Operation operation, Failure failure) {
        if (operation.has(Operation.REPEATED)) {
            operation.become(Completion.Kind.FAULT, operation.flags);
        }
        operation.failure = failure;
        operation.length = 0;
        operation.lostLength = 0;
        end(operation);
    }

    /** Ends an operation, in error if it has a failure. */
    void end(Operation operation) {
        if (gate.isSuspicious() && operation.failure == null && !operation.has(Operation.MULTI)) {
            operation.failure = damage(operation);
        }
        int flags = operation.flags;
        if ((flags & (Operation.SERVED | Operation.MULTI)) == 0 && operation.failure == null) {
            traffic.add(operation.kind(), operation.length);
        }
        if ((flags & PLAIN_MASK) == PLAIN && operation.failure == null) {
            queueOf(flags).add(operation);
            release(operation);
        } else {
            endInFull(operation);
        }
        if (refusedAtLimit) {
            easeIfRefused();
        }
    }

    private void endInFull(Operation operation) {
        if (!operation.has(Operation.PENDING)) {
            throw new IllegalStateException("the " + operation + " has ended already");
        }
        if (operation.listener != null) {
            operation.listener.ended(operation);
        }
        Operation multiReceive = operation.multiReceive;
        ToolkitCounter counter = operation.counter;
        release(operation);
        operation.dropAttachments();
        boolean last =
                multiReceive != null && --multiReceive.unfinishedMessages == 0 && multiReceive.has(Operation.RETIRED);
        if (last && !requireNonNull(multiReceive).has(Operation.REPORTED)) {
            operation.flags |= Operation.RELEASES;
        }
        report(operation, counter);
        if (last) {
            end(requireNonNull(multiReceive));
        }
    }

    /** See {@link BufferGate.Listener#inspect}. */
    boolean inspect() {
        boolean anyFile = false;
        for (int i = 0; i < all.size(); i++) {
            Operation operation = all.get(i);
            Failure damage = operation.carrier == null ? null : damage(operation);
            if (damage != null) {
                requireNonNull(operation.carrier).abandon(damage);
            }
            anyFile |= operation.payload.isInFile() || operation.result.isInFile();
        }
        return anyFile;
    }

    /** Returns the failure of an operation whose memory has vanished, or null. */
    private static @Nullable Failure damage(Operation operation) {
        String cause = (operation.fetches() ? operation.result : operation.payload).damage(operation.length);
        return cause == null ? null : new Failure(ErrorCode.INVALID_ARGUMENT, "its buffer is unusable: " + cause);
    }

    /** Returns the pending operations that meet a condition; receives come in the order in which they were posted. */
    List<Operation> pending(Predicate<Operation> condition) {
        return all.stream()
                .filter(operation -> operation.has(Operation.PENDING) && condition.test(operation))
                .sorted(Comparator.comparingLong(operation -> operation.sequence))
                .toList();
    }

    /** Returns the oldest receive that waits with this context. */
    @Nullable
    Operation posted(Object context) {
        return posted.find(context);
    }

    void recycle(Operation operation) {
        if (surplus > 0) {
            drop(operation);
        } else {
            operation.nextFree = free;
            free = operation;
        }
    }

    void statistics(ObjLongConsumer<String> sink) {
        traffic.statistics(sink);
        sink.accept("pending.transmits", transmits);
        sink.accept("pending.receives", receives);
        sink.accept("refusals", refusals);
        sink.accept("errors", errors);
    }

    private Operation grow() {
        Operation operation = new Operation(this);
        operation.slot = all.size();
        all.add(operation);
        surplus = all.size() - POOL_LIMIT;
        return operation;
    }

    private void drop(Operation operation) {
        Operation last = all.remove(all.size() - 1);
        surplus--;
        if (last != operation) {
            last.slot = operation.slot;
            all.set(last.slot, last);
        }
    }

    private boolean belowLimit(int count, int limit) {
        if (count < limit) {
            return true;
        }
        refusedAtLimit = true;
        return false;
    }

    private void release(Operation operation) {
        int flags = operation.flags;
        hold(flags, -1);
        if ((flags & Operation.TRANSMIT) != 0 && operation.source != null) {
            operation.source.pendingTransmits--;
        }
        operation.detach();
    }

    private void hold(int flags, int change) {
        if ((flags & Operation.RECEIVE) != 0) {
            receives += change;
        } else if ((flags & Operation.TRANSMIT) != 0) {
            transmits += change;
        } else if ((flags & Operation.SERVED) != 0) {
            served += change;
        }
    }

    private ToolkitCompletionQueue queueOf(int flags) {
        return (flags & Operation.TRANSMIT) != 0 ? transmitQueue : receiveQueue;
    }

    private void report(Operation operation, @Nullable ToolkitCounter counter) {
        boolean success = operation.failure == null;
        if (operation.has(Operation.SERVED) && (!success || operation.standsFor != null)) {
            Operation original = operation.standsFor;
            Failure failure = operation.failure;
            operation.standsFor = null;
            operation.recycle();
            if (original != null && failure != null) {
                fail(original, failure);
            } else if (original != null) {
                end(original);
            }
            return;
        }
        if (!success) {
            errors++;
        }
        if (counter != null) {
            counter.count(success);
        }
        if (success && !operation.has(Operation.REPORTED)) {
            operation.recycle();
        } else {
            queueOf(operation.flags).add(operation);
        }
    }
}
