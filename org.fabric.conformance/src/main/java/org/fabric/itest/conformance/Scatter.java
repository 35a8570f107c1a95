package org.fabric.itest.conformance;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.BiConsumer;
import java.util.stream.Collectors;
import org.fabric.api.Span;

/** Blocks that together hold one transfer, each in another kind of memory. */
record Scatter(List<Block> blocks) {
    /** Cuts a length into pieces at places that the seed picks; some are empty. */
    static Scatter of(Node node, int length, int pieces, long seed) {
        Random random = new Random(seed);
        List<Block> blocks = new ArrayList<>();
        int left = length;
        for (int piece = 1; piece <= pieces; piece++) {
            int share = random.nextInt(5) == 0 ? 0 : random.nextInt(left + 1);
            int size = piece == pieces ? left : share;
            blocks.add(node.block(random.nextBoolean() ? Memory.HEAP : Memory.DIRECT, size));
            left -= size;
        }
        Collections.shuffle(blocks, random);
        return new Scatter(blocks);
    }

    Scatter fill(byte[] contents) {
        forEachPiece(contents, Block::fill);
        return this;
    }

    /** Returns a new list, which the caller may spoil once the call has taken it. */
    List<Span> spans() {
        return blocks.stream().map(block -> block.span).collect(Collectors.toCollection(ArrayList::new));
    }

    void assertHolds(byte[] start) {
        forEachPiece(start, Block::assertHolds);
    }

    private void forEachPiece(byte[] bytes, BiConsumer<Block, byte[]> action) {
        int from = 0;
        for (Block block : blocks) {
            int to = Math.min(bytes.length, from + block.length);
            action.accept(block, Arrays.copyOfRange(bytes, from, to));
            from = to;
        }
    }
}
