package org.fabric.group;

import static java.util.Objects.requireNonNull;

import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * The operations of a {@link Group}, with futures. They advance while the caller does other work. Leave their data alone
 * until the future is complete. Wrong arguments are thrown at once, and any other failure completes the future.
 *
 * <p>A group's collectives run one after another, in the order of their calls, blocking or not. Stages run on a few
 * threads of the library, and may block. Canceling a future does not stop its operation.
 */
public final class AsyncGroup {
    private final Sequencer sequencer;
    private final Plans plans;
    private final Messages messages;

    AsyncGroup(Sequencer sequencer, Plans plans, Messages messages) {
        this.sequencer = sequencer;
        this.plans = plans;
        this.messages = messages;
    }

    /** Starts {@link Group#barrier()}. */
    public CompletableFuture<Void> barrier() {
        return sequencer.submit(plans.barrier());
    }

    /** Starts {@link Group#broadcast(Data, int)}. */
    public CompletableFuture<Void> broadcast(Data data, int root) {
        return sequencer.submit(plans.broadcast(data, root));
    }

    /** Starts {@link Group#reduce(Data, Data, Reduction, int)}. */
    public CompletableFuture<Void> reduce(Data send, @Nullable Data result, Reduction reduction, int root) {
        return sequencer.submit(plans.reduce(send, result, reduction, root));
    }

    /** Starts {@link Group#allReduce(Data, Reduction)}. */
    public CompletableFuture<Void> allReduce(Data data, Reduction reduction) {
        return sequencer.submit(plans.allReduce(data, data, reduction));
    }

    /** Starts {@link Group#allReduce(Data, Data, Reduction)}. */
    public CompletableFuture<Void> allReduce(Data send, Data result, Reduction reduction) {
        return sequencer.submit(plans.allReduce(send, result, reduction));
    }

    /** Starts {@link Group#reduceScatter(Data, Data, Reduction)}. */
    public CompletableFuture<Void> reduceScatter(Data send, Data result, Reduction reduction) {
        return sequencer.submit(plans.reduceScatter(send, null, result, reduction));
    }

    /** Starts {@link Group#reduceScatter(Data, long[], Data, Reduction)}. */
    public CompletableFuture<Void> reduceScatter(Data send, long[] counts, Data result, Reduction reduction) {
        return sequencer.submit(plans.reduceScatter(send, requireNonNull(counts), result, reduction));
    }

    /** Starts {@link Group#gather(Data, Data, int)}. */
    public CompletableFuture<Void> gather(Data send, @Nullable Data all, int root) {
        return sequencer.submit(plans.gather(send, all, null, false, root));
    }

    /** Starts {@link Group#gather(Data, Data, long[], int)}. */
    public CompletableFuture<Void> gather(Data send, @Nullable Data all, long @Nullable [] counts, int root) {
        return sequencer.submit(plans.gather(send, all, counts, true, root));
    }

    /** Starts {@link Group#allGather(Data)}. */
    public CompletableFuture<Void> allGather(Data all) {
        return sequencer.submit(plans.allGather(null, all, null));
    }

    /** Starts {@link Group#allGather(Data, Data)}. */
    public CompletableFuture<Void> allGather(Data send, Data all) {
        return sequencer.submit(plans.allGather(requireNonNull(send), all, null));
    }

    /** Starts {@link Group#allGather(Data, Data, long[])}. */
    public CompletableFuture<Void> allGather(Data send, Data all, long[] counts) {
        return sequencer.submit(plans.allGather(requireNonNull(send), all, requireNonNull(counts)));
    }

    /** Starts {@link Group#scatter(Data, Data, int)}. */
    public CompletableFuture<Void> scatter(@Nullable Data all, Data receive, int root) {
        return sequencer.submit(plans.scatter(all, null, false, receive, root));
    }

    /** Starts {@link Group#scatter(Data, long[], Data, int)}. */
    public CompletableFuture<Void> scatter(@Nullable Data all, long @Nullable [] counts, Data receive, int root) {
        return sequencer.submit(plans.scatter(all, counts, true, receive, root));
    }

    /** Starts {@link Group#allToAll(Data, Data)}. */
    public CompletableFuture<Void> allToAll(Data send, Data receive) {
        return sequencer.submit(plans.allToAll(send, null, receive, null));
    }

    /** Starts {@link Group#allToAll(Data, long[], Data, long[])}. */
    public CompletableFuture<Void> allToAll(Data send, long[] sendCounts, Data receive, long[] receiveCounts) {
        return sequencer.submit(
                plans.allToAll(send, requireNonNull(sendCounts), receive, requireNonNull(receiveCounts)));
    }

    /** Starts {@link Group#send}. */
    public CompletableFuture<Void> send(int rank, int tag, Data data) {
        return messages.send(rank, tag, data).promise(request -> null);
    }

    /** Starts {@link Group#receive}. */
    public CompletableFuture<Status> receive(int source, int tag, Data data) {
        return messages.receive(source, tag, data).promise(request -> Messages.status(request, data));
    }
}
