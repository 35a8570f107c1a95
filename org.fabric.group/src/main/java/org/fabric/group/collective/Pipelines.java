package org.fabric.group.collective;

import org.fabric.api.AtomicOp;
import org.fabric.group.memory.Elements;
import org.fabric.group.memory.Scratch;

/** The collectives that pass data along a tree or a ring segment by segment, so that all links work at once. */
final class Pipelines {
    private static final int SEGMENT_BYTES = Exchange.CHUNK_BYTES;

    private final Topology topology;
    private final Exchange exchange;
    private final Scratch scratch;

    Pipelines(Topology topology, Exchange exchange, Scratch scratch) {
        this.topology = topology;
        this.exchange = exchange;
        this.scratch = scratch;
    }

    void broadcast(Elements data, int root) {
        broadcast(data, treeFor(data, root));
    }

    /** Each step receives one segment, and passes on the one before. */
    void broadcast(Elements data, Tree tree) {
        for (long step = 0; step <= segments(data); step++) {
            if (tree.parent != Tree.NO_PARENT) {
                exchange.receive(tree.parent, segment(data, step));
            }
            for (int i = tree.children.length - 1; i >= 0 && step > 0; i--) {
                exchange.send(tree.children[i], segment(data, step - 1));
            }
            exchange.run();
        }
    }

    /** Each step reduces one segment, and passes on the one before. Only the root's result is used. */
    void reduce(Elements send, Elements result, AtomicOp op, int root) {
        Tree tree = treeFor(send, root);
        if (tree.children.length == 0) {
            if (tree.parent == Tree.NO_PARENT) {
                Elements.copy(send, 0, result, 0, send.count());
            } else {
                exchange.send(tree.parent, send);
                exchange.run();
            }
            return;
        }
        boolean isRoot = tree.parent == Tree.NO_PARENT;
        Elements partials =
                isRoot ? result : scratch.take(send.type(), 2 * segment(send, 0).count());
        Elements ready = send.slice(0, 0);
        for (long step = 0; step <= segments(send); step++) {
            Elements operand = segment(send, step);
            Elements partial = isRoot ? segment(result, step) : half(partials, step, operand.count());
            for (int child : tree.children) {
                exchange.reduce(child, op, operand, partial);
                operand = partial;
            }
            if (!isRoot) {
                exchange.send(tree.parent, ready);
            }
            exchange.run();
            ready = partial;
        }
    }

    /** The partial result of each block travels once around the ring, and ends at the block's owner. */
    void reduceScatter(Elements send, Blocks blocks, Elements result, AtomicOp op) {
        Team ring = topology.all;
        if (ring.size() == 1) {
            Elements.copy(send, 0, result, 0, send.count());
            return;
        }
        Elements largest = send.slice(0, blocks.largest());
        Elements partials = scratch.take(send.type(), 2 * segment(largest, 0).count());
        for (long index = 0; index < segments(largest); index++) {
            Elements ready = segment(blocks.slice(send, ring.previous()), index);
            for (int step = 2; step <= ring.size(); step++) {
                Elements operand = segment(blocks.slice(send, ring.rankAt(ring.position() - step)), index);
                Elements partial = step == ring.size() ? segment(result, index) : half(partials, step, operand.count());
                exchange.send(ring.next(), ready);
                exchange.reduce(ring.previous(), op, operand, partial);
                exchange.run();
                ready = partial;
            }
        }
    }

    /** A chain takes a step for each rank and each segment. A binomial tree's root sends all once for each level. */
    private Tree treeFor(Elements data, int root) {
        int levels = Integer.SIZE - Integer.numberOfLeadingZeros(topology.size() - 1);
        long segments = segments(data);
        return topology.size() + segments < levels * segments
                ? Tree.chain(topology.all, root)
                : Tree.hostsFirst(topology, root);
    }

    private static long segments(Elements whole) {
        return (whole.bytes() + SEGMENT_BYTES - 1) / SEGMENT_BYTES;
    }

    /** Returns a segment. Those past the last are empty. */
    static Elements segment(Elements whole, long index) {
        return Blocks.part(whole, index, SEGMENT_BYTES / whole.type().size());
    }

    /** Takes the two halves in turn, so that one can be filled while the other is sent. */
    private static Elements half(Elements both, long step, long count) {
        return both.slice(step % 2 * (both.count() / 2), count);
    }
}
