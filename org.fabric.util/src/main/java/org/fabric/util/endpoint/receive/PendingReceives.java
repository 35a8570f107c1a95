package org.fabric.util.endpoint.receive;

import static java.util.Objects.requireNonNull;

import java.util.Comparator;
import java.util.stream.Stream;
import org.fabric.api.Completion;
import org.fabric.api.Counter;
import org.fabric.api.Endpoint;
import org.fabric.api.Peer;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.operation.BackPressure;
import org.fabric.util.endpoint.operation.Bindings;
import org.fabric.util.endpoint.operation.OperationIndex;
import org.fabric.util.endpoint.operation.OperationPool;
import org.fabric.util.endpoint.operation.Reporter;
import org.fabric.util.endpoint.operation.Rights;
import org.fabric.util.endpoint.source.SourceState;
import org.fabric.util.queue.CompletionSlot;
import org.fabric.util.queue.ToolkitCompletionQueue;
import org.fabric.util.queue.ToolkitCounter;
import org.jspecify.annotations.Nullable;

/** The receives of one endpoint that have not ended, in slots or as operations: it makes, counts and reports them. */
final class PendingReceives {
    private final OperationPool<Receive> pool;
    private final OperationPool<MultiReceive> multiPool;
    private final Reporter reporter;
    private final Endpoint endpoint;
    private final BackPressure backPressure;
    private final ToolkitCompletionQueue queue;
    private final @Nullable ToolkitCounter counter;
    private final boolean namesSenders;
    private final int limit;
    private final long scope;
    private int count;
    private long sequence;

    PendingReceives(Reporter reporter, Bindings bindings) {
        this.reporter = reporter;
        endpoint = reporter.endpoint();
        long minimum = bindings.options().minMultiReceive();
        pool = new OperationPool<>(owner -> new Receive(owner, this), reporter, bindings);
        multiPool = new OperationPool<>(owner -> new MultiReceive(owner, this, minimum), reporter, bindings);
        backPressure = reporter.backPressure();
        queue = reporter.receiveQueue();
        counter = bindings.counters().get(Counter.Event.RECEIVE);
        namesSenders = new Rights(bindings.info()).has(Rights.SOURCE);
        limit = bindings.info().receiveQueueSize();
        scope = bindings.index().newScope();
    }

    /** Returns how many the application has started. */
    int count() {
        return count;
    }

    boolean hasRoom() {
        return queue.admits() && (count < limit || backPressure.noRoomUntilOneEnds());
    }

    boolean isQueueFull() {
        return queue.isFull();
    }

    Receive start(Receive.Origin origin, boolean reported, @Nullable Object context) {
        return start(pool.take(), origin, reported, context);
    }

    Receive startMulti(boolean reported, @Nullable Object context) {
        return start(multiPool.take(), Receive.Origin.APPLICATION, reported, context);
    }

    /** Starts the receive whose pattern and memory have been put in a slot. */
    void slotFilled(ReceiveSlot slot, boolean reported, @Nullable Object context) {
        slot.setCompletion(reported, context);
        count++;
        if (slot.source != null) {
            slot.source.addWaiter();
        }
    }

    /** Makes an operation of the receive in a slot, which the caller then frees. */
    Receive materialize(ReceiveSlot slot) {
        Receive receive = start(Receive.Origin.APPLICATION, slot.reported, slot.context());
        receive.setPattern(slot.peer, slot.source, slot.isTagged(), slot.tag(), slot.ignore);
        if (slot.allocates()) {
            receive.maxLength = (int) slot.length();
        } else {
            receive.setMemory(requireNonNull(slot.buffer), slot.offset(), slot.length());
        }
        count--;
        return receive;
    }

    /** Gives the receive in a slot its completion, now that its memory holds a message. */
    void report(ReceiveSlot slot, SourceState sender, long tag, boolean hasData, long data, long length) {
        if (!slot.reported) {
            return;
        }
        CompletionSlot completion = queue.append()
                .operation(Completion.Kind.RECEIVE, endpoint, peerOf(sender, slot.peer), slot.context())
                .sentBy(sender.sender())
                .message(slot.isTagged(), tag, hasData, data)
                .range(slot.offset(), length);
        if (slot.allocates()) {
            completion.addReceiveDetails(0, false, slot.buffer);
        }
    }

    Endpoint endpoint() {
        return endpoint;
    }

    ToolkitCompletionQueue queue() {
        return queue;
    }

    /** Counts the ends of receives that have been {@linkplain #report reported}. */
    void slotsCompleted(int receives, long bytes) {
        count -= receives;
        reporter.countReceives(receives, bytes);
        if (receives > 0) {
            if (counter != null) {
                counter.countSuccesses(receives);
            }
            backPressure.onOperationEnded();
        }
    }

    /** Returns the peer that a completion shows, given the one that its receive has named. */
    @Nullable
    Peer peerOf(SourceState sender, @Nullable Peer named) {
        return namesSenders && sender.peer() != null ? sender.peer() : named;
    }

    /** See {@link OperationIndex#newScope}. */
    long scope() {
        return scope;
    }

    long nextSequence() {
        return sequence++;
    }

    void ended() {
        count--;
    }

    /** See {@link OperationPool#inspect}. */
    boolean inspect() {
        boolean anyFile = pool.inspect();
        return multiPool.inspect() || anyFile;
    }

    /** Ends all operations in the order of their posting, even those that a transport has forgotten. */
    void failAll(Failure why) {
        Stream.concat(pool.pending().stream(), multiPool.pending().stream())
                .sorted(Comparator.comparingLong(receive -> receive.sequence))
                .toList()
                .forEach(receive -> receive.abort(why));
        // A multi-receive ends with its last part, and a spool takes its receive with it.
        for (Receive forgotten : pool.pending()) {
            if (forgotten.isPending()) {
                forgotten.fail(why);
            }
        }
    }

    private Receive start(Receive receive, Receive.Origin origin, boolean reported, @Nullable Object context) {
        receive.start(origin, reported, origin == Receive.Origin.SPOOL ? null : counter, context);
        receive.sequence = nextSequence();
        count += origin == Receive.Origin.APPLICATION ? 1 : 0;
        return receive;
    }
}
