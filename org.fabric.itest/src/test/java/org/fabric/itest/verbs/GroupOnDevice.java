package org.fabric.itest.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.fabric.itest.support.Entries.REGISTRY;

import java.util.Arrays;
import java.util.List;
import java.util.function.LongUnaryOperator;
import java.util.stream.LongStream;
import org.fabric.api.Hints;
import org.fabric.group.Data;
import org.fabric.group.Group;
import org.fabric.group.Reduction;
import org.fabric.group.SymmetricHeap;
import org.fabric.group.bootstrap.Bootstrap;
import org.fabric.itest.faults.Task;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A parallel job of three threads, whose collectives, heap and failures all go through the device. */
class GroupOnDevice {
    private static final int SIZE = 3;

    @RegisterExtension
    final Roce roce = new Roce();

    @Test
    void collectivesAndTheHeapAreRightAndARankThatLeavesIsNamed() throws Exception {
        List<Task<String>> ranks = Bootstrap.threads(SIZE).stream()
                .map(bootstrap -> new Task<>("rank " + bootstrap.rank(), () -> run(bootstrap)))
                .toList();
        for (Task<String> rank : ranks) {
            assertThat(rank.join()).startsWith("verbs");
        }
    }

    private static String run(Bootstrap bootstrap) {
        Hints verbs = Hints.builder().provider("verbs").build();
        try (Group world = Group.builder()
                .registry(REGISTRY)
                .hints(verbs)
                .bootstrap(bootstrap)
                .join()) {
            // The agreement carries the first, and the others go as segments and by RDMA.
            for (int block : new int[] {1, 3000, 20_000}) {
                checkCollectives(world, block);
            }
            checkHeap(world);
            if (world.rank() != 1) {
                assertThatThrownBy(world::barrier).hasMessageContaining("rank 1 has ");
            }
            return world.info().provider();
        }
    }

    private static void checkCollectives(Group world, int block) {
        int count = SIZE * block;
        long[] own =
                LongStream.range(0, count).map(i -> SIZE * i + world.rank()).toArray();
        long[] result = new long[count];

        world.allReduce(Data.of(own), Data.of(result), Reduction.SUM);
        expect(result, i -> SIZE * SIZE * i + SIZE * (SIZE - 1) / 2);
        world.allGather(Data.of(own).slice(0, block), Data.of(result));
        expect(result, i -> SIZE * (i % block) + i / block);
        world.allToAll(Data.of(own), Data.of(result));
        expect(result, i -> SIZE * ((long) world.rank() * block + i % block) + i / block);
    }

    private static void checkHeap(Group world) {
        try (SymmetricHeap heap = world.allocateHeap(16)) {
            int next = (world.rank() + 1) % SIZE;
            heap.fetchAdd(0, 0, 1L << world.rank());
            heap.put(next, 8, Data.of(new long[] {100 + next}));
            world.barrier();
            long[] first = new long[2];
            heap.get(0, 0, Data.of(first));
            assertThat(first).containsExactly(0b111, 100);
            assertThat(heap.local().getLong(8)).isEqualTo(100 + world.rank());
            world.barrier();
        }
    }

    private static void expect(long[] actual, LongUnaryOperator values) {
        long[] expected = LongStream.range(0, actual.length).map(values).toArray();
        assertThat(Arrays.mismatch(actual, expected))
                .as("the first wrong index")
                .isEqualTo(-1);
    }
}
