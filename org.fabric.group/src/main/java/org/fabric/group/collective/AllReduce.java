package org.fabric.group.collective;

import org.fabric.api.AtomicOp;
import org.fabric.group.memory.Elements;

/**
 * The allreduce of data that the agreement cannot carry. Each element is reduced at one rank and copied to the others,
 * so all get the same bits.
 */
final class AllReduce {
    /** With smaller blocks, a ring's many steps cost more than the two extra transfers of recursive halving. */
    private static final int MIN_RING_BLOCK_BYTES = 32 << 10;

    private final Topology topology;
    private final Exchange exchange;

    AllReduce(Topology topology, Exchange exchange) {
        this.topology = topology;
        this.exchange = exchange;
    }

    /** On several hosts, each lane takes one block of its host's result across the network. */
    void run(Elements send, Elements result, AtomicOp op) {
        Team local = topology.local;
        if (topology.hosts() == 1) {
            within(local, send, result, op);
            return;
        }
        reduceAroundRing(local, topology.lanes, send, result, op);
        if (topology.lane.size() > 0) {
            Elements block = block(result, local.position(), topology.lanes);
            within(topology.lane, local.size() == 1 ? send : block, block, op);
        }
        gatherAroundRing(local, topology.lanes, result);
    }

    private void within(Team team, Elements send, Elements result, AtomicOp op) {
        int size = team.size();
        if (size == 1) {
            Elements.copy(send, 0, result, 0, send.count());
        } else if (size == 2
                || SharedCollectives.suits(topology, send)
                || (Integer.bitCount(size) > 1 && send.bytes() / size >= MIN_RING_BLOCK_BYTES)) {
            reduceAroundRing(team, size, send, result, op);
            gatherAroundRing(team, size, result);
        } else {
            halveAndDouble(Butterfly.of(team), send, result, op);
        }
    }

    /** Leaves each member with the reduction of the block that has its position. */
    private void reduceAroundRing(Team team, int blocks, Elements send, Elements result, AtomicOp op) {
        for (int step = 1; step < team.size(); step++) {
            int out = team.wrap(team.position() - step);
            int in = team.wrap(out - 1);
            exchange.send(team.next(), block(step == 1 ? send : result, out, blocks));
            exchange.reduce(team.previous(), op, block(send, in, blocks), block(result, in, blocks));
            exchange.run();
        }
    }

    private void gatherAroundRing(Team team, int blocks, Elements result) {
        for (int step = 0; step < team.size() - 1; step++) {
            int out = team.wrap(team.position() - step);
            exchange.send(team.next(), block(result, out, blocks));
            exchange.receive(team.previous(), block(result, team.wrap(out - 1), blocks));
            exchange.run();
        }
    }

    /** Rabenseifner's algorithm. */
    private void halveAndDouble(Butterfly pattern, Elements send, Elements result, AtomicOp op) {
        int parent = pattern.tree.parent;
        if (parent != Tree.NO_PARENT) {
            exchange.send(parent, send);
            exchange.run();
            exchange.receive(parent, result);
            exchange.run();
            return;
        }
        int[] children = pattern.tree.children;
        for (int child : children) {
            exchange.reduce(child, op, send, result);
        }
        exchange.run();
        halve(pattern, 0, children.length == 0 ? send : result, result, op);
        for (int child : children) {
            exchange.send(child, result);
        }
        exchange.run();
    }

    /** Trades halves with one round's partner, reduces the kept half in the later rounds, and trades the results. */
    private void halve(Butterfly pattern, int round, Elements partial, Elements result, AtomicOp op) {
        if (round == pattern.partners.length) {
            return;
        }
        int partner = pattern.partners[round];
        int kept = pattern.index >> round & 1;
        Elements half = block(result, kept, 2);
        exchange.send(partner, block(partial, 1 - kept, 2));
        exchange.reduce(partner, op, block(partial, kept, 2), half);
        exchange.run();
        halve(pattern, round + 1, half, half, op);
        exchange.send(partner, half);
        exchange.receive(partner, block(result, 1 - kept, 2));
        exchange.run();
    }

    /** Returns one of some nearly equal blocks. Those past the last are empty. */
    private static Elements block(Elements whole, int index, int blocks) {
        return Blocks.part(whole, index, (whole.count() + blocks - 1) / blocks);
    }
}
