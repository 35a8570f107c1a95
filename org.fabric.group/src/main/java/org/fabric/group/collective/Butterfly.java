package org.fabric.group.collective;

import java.util.stream.IntStream;

/**
 * This rank's part in recursive doubling. The largest power of two of a team's members form the <i>core</i>, and meet
 * one partner in each round. Each other member is the child of a core member, which speaks for it.
 */
final class Butterfly {
    final Tree tree;

    /** The partner of each round; none outside the core. */
    final int[] partners;

    /** This rank's number in the core. Bit {@code i} says whether it is the higher of the two in round {@code i}. */
    final int index;

    private Butterfly(Tree tree, int[] partners, int index) {
        this.tree = tree;
        this.partners = partners;
        this.index = index;
    }

    static Butterfly of(Team team) {
        int core = Integer.highestOneBit(team.size());
        int extra = team.size() - core;
        int position = team.position();
        boolean paired = position < 2 * extra;
        if (paired && position % 2 == 1) {
            return new Butterfly(new Tree(team.previous(), new int[0]), new int[0], 0);
        }
        int index = paired ? position / 2 : position - extra;
        int[] partners = IntStream.iterate(1, bit -> bit < core, bit -> 2 * bit)
                .map(bit -> index ^ bit)
                .map(other -> team.rankAt(other < extra ? 2 * other : other + extra))
                .toArray();
        return new Butterfly(new Tree(Tree.NO_PARENT, paired ? new int[] {team.next()} : new int[0]), partners, index);
    }

    /** Returns the pattern in which the first member speaks for all. */
    static Butterfly star(Team team) {
        int[] others = IntStream.range(1, team.size()).map(team::rankAt).toArray();
        Tree tree = team.position() == 0 ? new Tree(Tree.NO_PARENT, others) : new Tree(team.rankAt(0), new int[0]);
        return new Butterfly(tree, new int[0], 0);
    }

    /**
     * Tells one member how to combine the values of all as the rounds would. It pushes them on a stack in their order, and
     * after each combines the top two as often as this returns.
     */
    static int foldsAfter(int position, int size) {
        int extra = size - Integer.highestOneBit(size);
        if (position >= 2 * extra) {
            return Integer.numberOfTrailingZeros(~(position - extra));
        }
        return position % 2 == 0 ? 0 : 1 + Integer.numberOfTrailingZeros(~(position / 2));
    }

    /** Returns the pattern in which only the leaders use the network, each for the ranks of its host. */
    static Butterfly hostsFirst(Topology topology) {
        if (topology.hosts() == 1) {
            return of(topology.all);
        }
        Tree local = Tree.binomial(topology.local, 0);
        if (local.parent != Tree.NO_PARENT) {
            return new Butterfly(local, new int[0], 0);
        }
        Butterfly leaders = of(topology.leaders);
        return new Butterfly(local.under(leaders.tree), leaders.partners, leaders.index);
    }
}
