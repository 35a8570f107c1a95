package org.fabric.group.collective;

import static java.util.Objects.requireNonNull;

import org.fabric.api.AtomicOp;
import org.fabric.group.memory.Elements;
import org.fabric.group.memory.Reducer;
import org.fabric.group.transport.Communicator;
import org.jspecify.annotations.Nullable;

/**
 * The ring algorithms on a {@link SharedRing}. Each lap takes one <i>piece</i> of every block, as large as a slot. A rank
 * reads its data once and writes its result once, whether they are in arrays or in buffers.
 *
 * <p>Elements are combined in the same order as by a ring of messages, which takes over where the ranks cannot share
 * memory. So the results have the same bits either way.
 */
final class SharedCollectives implements AutoCloseable {
    /** With smaller blocks, a step for each rank takes longer than a few rounds of messages. */
    private static final int MIN_BLOCK_BYTES = 4096;

    private final Communicator communicator;
    private final Topology topology;
    private final Team team;
    private final Agreement agreement;
    private final Reducer reducer;

    private boolean tried;
    private @Nullable SharedRing ring;

    SharedCollectives(Communicator communicator, Topology topology, Agreement agreement, Reducer reducer) {
        this.communicator = communicator;
        this.topology = topology;
        this.agreement = agreement;
        this.reducer = reducer;
        team = topology.all;
    }

    /** Returns whether a range is one for a ring on one host, be it of slots or of messages. */
    static boolean suits(Topology topology, Elements whole) {
        return topology.hosts() == 1 && (topology.size() == 2 || whole.bytes() / topology.size() >= MIN_BLOCK_BYTES);
    }

    /** Returns whether the other methods can take a range. All ranks must ask, once they have agreed on the call. */
    boolean accepts(Elements whole) {
        if (!suits(topology, whole)) {
            return false;
        }
        if (!tried) {
            tried = true;
            ring = SharedRing.open(communicator, team, agreement);
        }
        return ring != null;
    }

    void allReduce(Elements send, Elements result, AtomicOp op) {
        Blocks blocks = Blocks.nearlyEven(send.count(), team.size());
        Elements own = blocks.slice(result, topology.self);
        for (long lap = 0, laps = laps(send, blocks); lap < laps; lap++) {
            reduceAround(send, blocks, lap, op, piece(own, lap));
            gatherAround(result, blocks, lap);
        }
    }

    void reduceScatter(Elements send, Blocks blocks, Elements result, AtomicOp op) {
        for (long lap = 0, laps = laps(send, blocks); lap < laps; lap++) {
            reduceAround(send, blocks, lap, op, piece(result, lap));
        }
    }

    void allGather(Elements own, Elements all, Blocks blocks) {
        for (long lap = 0, laps = laps(all, blocks); lap < laps; lap++) {
            Elements piece = piece(own, lap);
            fill(piece);
            Elements.copy(piece, 0, piece(all, blocks, 0, lap), 0, piece.count());
            gatherAround(all, blocks, lap);
        }
    }

    @Override
    public void close() {
        if (ring != null) {
            ring.close();
        }
    }

    /** Leaves the reduced piece of this rank's own block in the result, and in the slot that it then holds. */
    private void reduceAround(Elements send, Blocks blocks, long lap, AtomicOp op, Elements result) {
        fill(piece(send, blocks, 1, lap));
        for (int behind = 2; behind <= team.size(); behind++) {
            requireNonNull(ring).rotate();
            Elements operand = piece(send, blocks, behind, lap);
            Elements partial = slotFor(operand);
            if (behind < team.size()) {
                reducer.combine(op, operand, partial, partial, (int) operand.count());
            } else {
                reducer.combineAndCopy(op, operand, partial, result, (int) operand.count());
            }
        }
    }

    /** Starts with a piece of each rank's own block in its slot, and copies those of the others out. */
    private void gatherAround(Elements all, Blocks blocks, long lap) {
        for (int behind = 1; behind < team.size(); behind++) {
            requireNonNull(ring).rotate();
            Elements target = piece(all, blocks, behind, lap);
            Elements.copy(slotFor(target), 0, target, 0, target.count());
        }
    }

    private void fill(Elements source) {
        Elements.copy(source, 0, slotFor(source), 0, source.count());
    }

    private Elements slotFor(Elements piece) {
        return requireNonNull(ring).slot(piece.type(), piece.count());
    }

    /** Returns a piece of the block of the rank that is so many places before this one. */
    private Elements piece(Elements whole, Blocks blocks, int behind, long lap) {
        return piece(blocks.slice(whole, team.rankAt(team.position() - behind)), lap);
    }

    private static Elements piece(Elements block, long lap) {
        return Blocks.part(block, lap, SharedRing.SLOT_BYTES / block.type().size());
    }

    private static long laps(Elements whole, Blocks blocks) {
        return (blocks.largest() * whole.type().size() + SharedRing.SLOT_BYTES - 1) / SharedRing.SLOT_BYTES;
    }
}
