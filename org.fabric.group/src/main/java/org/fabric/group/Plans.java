package org.fabric.group;

import java.util.Arrays;
import java.util.function.Consumer;
import org.fabric.api.AtomicOp;
import org.fabric.api.FabricException;
import org.fabric.group.collective.Blocks;
import org.fabric.group.collective.Collectives;
import org.fabric.group.memory.Elements;
import org.fabric.group.transport.Members;
import org.jspecify.annotations.Nullable;

/** Checks the arguments of each collective, and returns the work that a {@link Sequencer} runs now or later. */
final class Plans {
    private final Members members;
    private final int self;
    private final int size;
    private final boolean takesDeviceMemory;

    Plans(Members members, boolean takesDeviceMemory) {
        this.members = members;
        self = members.self();
        size = members.size();
        this.takesDeviceMemory = takesDeviceMemory;
    }

    Consumer<Collectives> barrier() {
        return Collectives::barrier;
    }

    Consumer<Collectives> broadcast(Data data, int root) {
        Elements elements = isRoot(root) ? data.elements : data.writable();
        checkMemory(elements);
        return collectives -> collectives.broadcast(elements, root);
    }

    Consumer<Collectives> reduce(Data send, @Nullable Data result, Reduction reduction, int root) {
        AtomicOp op = reduction.on(send.type());
        Elements target = isRoot(root) ? atRoot(result, "result").writable() : send.elements;
        checkPart(target, send.elements, 0, send.count());
        return collectives -> collectives.reduce(send.elements, target, op, root);
    }

    Consumer<Collectives> allReduce(Data send, Data result, Reduction reduction) {
        AtomicOp op = reduction.on(send.type());
        Elements source = send.elements;
        Elements target = result.writable();
        checkPart(target, source, 0, source.count());
        return collectives -> collectives.allReduce(source, target, op);
    }

    Consumer<Collectives> reduceScatter(Data send, long @Nullable [] counts, Data result, Reduction reduction) {
        AtomicOp op = reduction.on(send.type());
        Blocks blocks = blocks(send, counts);
        checkOwnBlock(result.writable(), send.elements, blocks);
        return collectives -> collectives.reduceScatter(send.elements, blocks, result.elements, op);
    }

    Consumer<Collectives> gather(Data send, @Nullable Data all, long @Nullable [] counts, boolean varying, int root) {
        if (!isRoot(root)) {
            checkMemory(send.elements);
            return collectives -> collectives.gather(send.elements, send.elements, null, varying, root);
        }
        Data whole = atRoot(all, "all");
        Blocks blocks = blocks(whole, varying ? atRoot(counts, "counts") : null);
        checkOwnBlock(send.elements, whole.writable(), blocks);
        return collectives -> collectives.gather(send.elements, whole.elements, blocks, varying, root);
    }

    /** Without data to send, this rank's block is in place. */
    Consumer<Collectives> allGather(@Nullable Data send, Data all, long @Nullable [] counts) {
        Blocks blocks = blocks(all, counts);
        Elements own = send == null ? all.elements.slice(blocks.start(self), blocks.count(self)) : send.elements;
        checkOwnBlock(own, all.writable(), blocks);
        return collectives -> collectives.allGather(own, all.elements, blocks);
    }

    Consumer<Collectives> scatter(
            @Nullable Data all, long @Nullable [] counts, boolean varying, Data receive, int root) {
        Elements own = receive.writable();
        if (!isRoot(root)) {
            checkMemory(own);
            return collectives -> collectives.scatter(own, null, varying, own, root);
        }
        Data whole = atRoot(all, "all");
        Blocks blocks = blocks(whole, varying ? atRoot(counts, "counts") : null);
        checkOwnBlock(own, whole.elements, blocks);
        return collectives -> collectives.scatter(whole.elements, blocks, varying, own, root);
    }

    Consumer<Collectives> allToAll(
            Data send, long @Nullable [] sendCounts, Data receive, long @Nullable [] receiveCounts) {
        Blocks out = blocks(send, sendCounts);
        Blocks in = blocks(receive, receiveCounts);
        checkPair(send.elements, receive.writable());
        if (sendCounts == null || send.elements.overlaps(receive.elements)) {
            checkPart(receive.elements, send.elements, 0, send.count());
            if (!Arrays.equals(sendCounts, receiveCounts)) {
                throw FabricException.invalid("in place, a rank must send each rank as much as it receives from it");
            }
        }
        return collectives -> collectives.allToAll(send.elements, out, receive.elements, in);
    }

    private boolean isRoot(int root) {
        return members.checkRank(root) == self;
    }

    private Blocks blocks(Data whole, long @Nullable [] counts) {
        return counts == null ? Blocks.even(whole.count(), size) : Blocks.of(counts, whole.count(), size);
    }

    private void checkOwnBlock(Elements block, Elements whole, Blocks blocks) {
        checkPart(block, whole, blocks.start(self), blocks.count(self));
    }

    /** Checks a range that stands for some elements of another: it is those very elements, or it is elsewhere. */
    private void checkPart(Elements part, Elements whole, long index, long count) {
        checkPair(part, whole);
        if (part.count() != count) {
            throw FabricException.invalid(
                    "a range of %d elements goes with one of %d here, and not of %d",
                    whole.count(), count, part.count());
        }
        if (!part.startsAt(whole, index) && part.overlaps(whole)) {
            throw FabricException.invalid("the two ranges overlap, but not so that the call can work in place");
        }
    }

    private void checkMemory(Elements elements) {
        if (elements.isOnDevice() && !takesDeviceMemory) {
            throw FabricException.invalid("a group takes device memory only if its hints have FI_HMEM");
        }
    }

    private void checkPair(Elements one, Elements other) {
        checkMemory(one);
        checkMemory(other);
        if (one.type() != other.type()) {
            throw FabricException.invalid(
                    "one range has elements of %s, and the other of %s", one.type(), other.type());
        }
    }

    private static <T> T atRoot(@Nullable T argument, String name) {
        if (argument == null) {
            throw FabricException.invalid("the root must give '%s'", name);
        }
        return argument;
    }
}
