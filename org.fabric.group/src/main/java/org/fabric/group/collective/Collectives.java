package org.fabric.group.collective;

import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.fabric.api.AtomicOp;
import org.fabric.api.Datatype;
import org.fabric.api.FabricException;
import org.fabric.group.memory.Elements;
import org.fabric.group.memory.Reducer;
import org.fabric.group.memory.Scratch;
import org.fabric.group.transport.Communicator;
import org.jspecify.annotations.Nullable;

/**
 * The collectives of one group at one rank. Each agrees on the call, and then moves whatever data the agreement has not
 * carried. The arguments have been checked, and one thread at a time calls.
 */
public final class Collectives implements AutoCloseable {
    /** Up to this size, reducing everything everywhere takes less time than a step for each rank. */
    private static final int MAX_REDUNDANT_BYTES = 256 << 10;

    private final Communicator communicator;
    private final int self;
    private final int size;

    private final Scratch scratch;
    private final Agreement agreement;
    private final Exchange exchange;
    private final SharedCollectives shared;
    private final Pipelines pipelines;
    private final AllReduce allReduce;
    private final AllGather allGather;
    private final AllToAll allToAll;
    private final CountCheck countCheck;

    public Collectives(Communicator communicator) {
        this.communicator = communicator;
        self = communicator.members().self();
        size = communicator.members().size();
        Topology topology = new Topology(self, size, communicator::host);
        Reducer reducer = new Reducer();
        scratch = new Scratch(communicator.transport().domain().buffers());
        agreement = new Agreement(communicator, topology, reducer);
        exchange = new Exchange(communicator, topology, reducer);
        shared = new SharedCollectives(communicator, topology, agreement, reducer);
        pipelines = new Pipelines(topology, exchange, scratch);
        allReduce = new AllReduce(topology, exchange);
        allGather = new AllGather(topology, exchange, pipelines);
        allToAll = new AllToAll(topology, exchange, scratch);
        countCheck = new CountCheck(topology, agreement, allToAll);
    }

    /** Must come before each collective. */
    public void prepare() {
        agreement.prepare();
    }

    public void barrier() {
        agreement.agree(Call.BARRIER.signature(), 0);
    }

    public void broadcast(Elements data, int root) {
        long signature = Call.BROADCAST.signature(data.type()) | Call.root(root);
        long count = data.count();
        if (!agreement.carries(data.bytes())) {
            agreement.agree(signature, count);
            pipelines.broadcast(data, root);
        } else if (self == root) {
            agreement.assemble(signature, count, data, 0, count);
        } else {
            fill(data, agreement.assemble(signature, count, data.slice(0, 0), 0, count), 0);
        }
    }

    /** Only the root's result is used. */
    public void reduce(Elements send, Elements result, AtomicOp op, int root) {
        long signature = Call.REDUCE.signature(send.type()) | Call.reduction(op) | Call.root(root);
        if (!agreement.carries(send.bytes())) {
            agreement.agree(signature, send.count());
            pipelines.reduce(send, result, op, root);
            return;
        }
        Elements reduced = agreement.reduce(signature, send.count(), op, send);
        if (self == root) {
            fill(result, reduced, 0);
        }
    }

    public void allReduce(Elements send, Elements result, AtomicOp op) {
        long signature = Call.ALL_REDUCE.signature(send.type()) | Call.reduction(op);
        if (agreement.carries(send.bytes())) {
            fill(result, agreement.reduce(signature, send.count(), op, send), 0);
        } else {
            agreement.agree(signature, send.count());
            reduceEverywhere(send, result, op);
        }
    }

    public void reduceScatter(Elements send, Blocks blocks, Elements result, AtomicOp op) {
        long signature = signature(Call.REDUCE_SCATTER, send, blocks) | Call.reduction(op);
        if (agreement.carries(send.bytes())) {
            fill(result, agreement.reduce(signature, blocks.digest(), op, send), blocks.start(self));
            return;
        }
        agreement.agree(signature, blocks.digest());
        if (size > 4 && send.bytes() <= MAX_REDUNDANT_BYTES) {
            Elements whole = scratch.take(send.type(), send.count());
            reduceEverywhere(send, whole, op);
            fill(result, whole, blocks.start(self));
        } else if (shared.accepts(send)) {
            shared.reduceScatter(send, blocks, result, op);
        } else {
            pipelines.reduceScatter(send, blocks, result, op);
        }
    }

    public void allGather(Elements send, Elements all, Blocks blocks) {
        allGather(Call.ALL_GATHER, send, all, blocks);
    }

    /** Gathers what a call other than an allgather needs to know of each rank. */
    public void survey(Call call, long[] own, long[] all) {
        allGather(
                call,
                Elements.ofArray(own, Datatype.INT64, own.length),
                Elements.ofArray(all, Datatype.INT64, all.length),
                Blocks.even(all.length, size));
    }

    /** Only the root has blocks, and only its {@code all} is used. */
    public void gather(Elements send, Elements all, @Nullable Blocks blocks, boolean varying, int root) {
        long signature = Call.GATHER.signature(send.type()) | Call.varying(varying) | Call.root(root);
        long count = send.count();
        if (varying) {
            countCheck.agree(signature, to -> to == root ? count : 0, from -> blocks == null ? 0 : blocks.count(from));
        } else if (agreement.carries(send.bytes() * size)) {
            Elements gathered = agreement.assemble(signature, count, send, self * count, size * count);
            fill(self == root ? all : send.slice(0, 0), gathered, 0);
            return;
        } else {
            agreement.agree(signature, count);
        }
        if (blocks == null) {
            exchange.send(root, send);
        } else {
            fill(blocks.slice(all, self), send, 0);
            others().forEach(rank -> exchange.receive(rank, blocks.slice(all, rank)));
        }
        exchange.run();
    }

    /** Only the root has blocks, and only its {@code all} is used. */
    public void scatter(Elements all, @Nullable Blocks blocks, boolean varying, Elements receive, int root) {
        long signature = Call.SCATTER.signature(receive.type()) | Call.varying(varying) | Call.root(root);
        long count = receive.count();
        if (varying) {
            countCheck.agree(signature, to -> blocks == null ? 0 : blocks.count(to), from -> from == root ? count : 0);
        } else if (agreement.carries(receive.bytes() * size)) {
            Elements part = self == root ? all : receive.slice(0, 0);
            fill(receive, agreement.assemble(signature, count, part, 0, size * count), self * count);
            return;
        } else {
            agreement.agree(signature, count);
        }
        if (blocks == null) {
            exchange.receive(root, receive);
        } else {
            fill(receive, all, blocks.start(self));
            others().forEach(rank -> exchange.send(rank, blocks.slice(all, rank)));
        }
        exchange.run();
    }

    public void allToAll(Elements send, Blocks sendBlocks, Elements receive, Blocks receiveBlocks) {
        long signature = signature(Call.ALL_TO_ALL, send, sendBlocks);
        if (sendBlocks.isVarying()) {
            countCheck.agree(signature, sendBlocks::count, receiveBlocks::count);
        } else {
            agreement.agree(signature, sendBlocks.digest());
        }
        allToAll.run(send, sendBlocks, receive, receiveBlocks);
    }

    /**
     * Handles what a collective has thrown, and returns what its caller should throw. Unless the ranks have ended it
     * together, the others would wait for this one, so the group fails.
     */
    public FabricException recover(Throwable thrown) {
        if (thrown instanceof Disagreement disagreement) {
            return disagreement;
        }
        FabricException reason = communicator.abort(thrown);
        communicator
                .waiter()
                .abandon(Stream.concat(Stream.of(agreement.request()), exchange.requests().stream())
                        .toList());
        close();
        return reason;
    }

    /** Frees the working memory. */
    @Override
    public void close() {
        agreement.close();
        shared.close();
        exchange.close();
        scratch.close();
    }

    private void allGather(Call call, Elements send, Elements all, Blocks blocks) {
        long signature = signature(call, all, blocks);
        if (agreement.carries(all.bytes())) {
            fill(all, agreement.assemble(signature, blocks.digest(), send, blocks.start(self), all.count()), 0);
            return;
        }
        // Two ranks copy straight out of each other's buffers. A slot repays its own copy only if several read it.
        // Devices copy from each other far faster than through a slot.
        boolean prefers = (size == 2 || all.isOnDevice()) && send.isInBuffer() && all.isInBuffer();
        boolean direct = agreement.vote(signature, blocks.digest(), prefers);
        if (!direct && shared.accepts(all)) {
            shared.allGather(send, all, blocks);
        } else {
            allGather.run(send, all, blocks);
        }
    }

    private void reduceEverywhere(Elements send, Elements result, AtomicOp op) {
        if (shared.accepts(send)) {
            shared.allReduce(send, result, op);
        } else {
            allReduce.run(send, result, op);
        }
    }

    private IntStream others() {
        return IntStream.range(0, size).filter(rank -> rank != self);
    }

    private static long signature(Call call, Elements data, Blocks blocks) {
        return call.signature(data.type()) | Call.varying(blocks.isVarying());
    }

    private static void fill(Elements target, Elements source, long index) {
        Elements.copy(source, index, target, 0, target.count());
    }
}
