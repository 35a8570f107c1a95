package org.fabric.group;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.fabric.api.Datatype;
import org.fabric.api.FabricException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What the property test is unlikely to reach: many segments, exact bits, locality, and bad arguments. */
class CollectivesTest {
    @ParameterizedTest
    @CsvSource({"3, 1", "4, 2"})
    void rangesOfManySegments(int size, int hosts) {
        Job.of(size).hosts(rank -> rank % hosts).run(world -> {
            for (Trial.Kind kind : Trial.Kind.values()) {
                new Trial(world, 31 * size + kind.ordinal(), kind, 4_300_000).run();
            }
        });
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 300, 5000, 50_000})
    void floatingPointResultsAreTheSameAtEveryRankAndInEveryRun(int count) {
        Set<List<Long>> results = ConcurrentHashMap.newKeySet();
        for (int run = 0; run < 3; run++) {
            Job.of(6).hosts(rank -> count == 5000 ? rank / 4 : 0).run(world -> {
                Random random = new Random(world.rank());
                double[] values = random.doubles(count)
                        .map(x -> Math.scalb(x - 0.5, random.nextInt(60)))
                        .toArray();
                values[0] = count == 300 ? Double.longBitsToDouble(0x7FF8_0000_0000_0001L + world.rank()) : values[0];
                Thread.sleep(new Random().nextInt(4));
                world.allReduce(values, Reduction.SUM);
                results.add(Arrays.stream(values)
                        .mapToObj(Double::doubleToRawLongBits)
                        .toList());
            });
        }
        assertThat(results.size()).isEqualTo(1);
    }

    /** A group on shm changes its ways as it is used, and with many ranks to a core it forms a star. */
    @ParameterizedTest
    @ValueSource(ints = {3, 4, 7, 13})
    void floatingPointResultsDependNeitherOnTheProviderNorOnEarlierCalls(int size) {
        Set<List<Double>> results = ConcurrentHashMap.newKeySet();
        for (String provider : List.of("shm", "tcp")) {
            Job.of(size).on(provider).run(world -> {
                results.add(sumsOfManySizes(world));
                Job.warmUp(world);
                results.add(sumsOfManySizes(world));
            });
        }
        assertThat(results.size()).isEqualTo(1);
    }

    /** Rank 0 allocates the group's memory, and the others attach to it. */
    @Test
    void aRankThatCannotShareMemoryChangesNoResult() {
        Set<List<Double>> results = ConcurrentHashMap.newKeySet();
        for (Job job :
                List.of(Job.of(3), Job.of(3).sharingNothingAt(0), Job.of(3).sharingNothingAt(2))) {
            job.run(world -> {
                Job.warmUp(world);
                results.add(sumsOfManySizes(world));
            });
        }
        assertThat(results.size()).isEqualTo(1);
    }

    @Test
    void largeCollectivesOnOneHostSendNoDataThroughTheEndpoint() {
        Job job = Job.of(3);
        job.run(world -> {
            for (Trial.Kind kind : List.of(Trial.Kind.ALL_REDUCE, Trial.Kind.REDUCE_SCATTER, Trial.Kind.ALL_GATHER)) {
                new Trial(world, 5, kind, 2_000_000).run();
            }
            assertThat(job.statistics(world.rank()))
                    .allSatisfy((name, count) -> assertThat(
                                    name.startsWith("shm.sent.") && !name.endsWith("eager") ? count : 0)
                            .as(name)
                            .isZero());
        });
    }

    @Test
    void noRankLeavesABarrierBeforeAllHaveEntered() {
        AtomicInteger entered = new AtomicInteger();
        Job.of(7).hosts(rank -> rank % 3).run(world -> {
            for (int round = 1; round <= 7; round++) {
                Thread.sleep(world.rank() == round - 1 ? 15 : 0);
                entered.incrementAndGet();
                world.barrier();
                assertThat(entered.get()).isGreaterThanOrEqualTo(7 * round);
            }
        });
    }

    @Test
    void connectionsAreMadeOnDemand() {
        Job job = Job.of(32);
        job.run(world -> {
            world.allReduce(new double[] {1}, Reduction.SUM);
            // One in each direction with five partners, and with the two ranks next to this one.
            assertThat(job.statistics(world.rank()).get("shm.channels")).isLessThanOrEqualTo(14);
            world.barrier();
        });
    }

    /** In each round, at least the rank that comes first leaves its message in the box. */
    @Test
    void aBusyGroupBypassesTheEndpoint() {
        AtomicLong sent = new AtomicLong();
        Job job = Job.of(2);
        job.run(world -> {
            Job.warmUp(world);
            sent.addAndGet(-job.statistics(world.rank()).get("shm.sent.eager"));
            for (long i = 0; i < 1000; i++) {
                long[] sum = {i};
                world.allReduce(sum, Reduction.SUM);
                assertThat(sum[0]).isEqualTo(2 * i);
            }
            sent.addAndGet(job.statistics(world.rank()).get("shm.sent.eager"));
            job.meet();
        });
        assertThat(sent.get()).isLessThanOrEqualTo(1000);
    }

    @Test
    void futuresAndBlockingCallsKeepTheirOrder() {
        Job.of(3).run(world -> {
            long[][] sums = new long[20][1];
            List<CompletableFuture<Void>> futures = new ArrayList<>();
            for (int i = 0; i < sums.length; i++) {
                sums[i][0] = i;
                if ((i + world.rank()) % 5 == 0) {
                    world.allReduce(sums[i], Reduction.SUM);
                } else {
                    futures.add(world.async().allReduce(Data.of(sums[i]), Reduction.SUM));
                }
            }
            futures.forEach(CompletableFuture::join);
            IntStream.range(0, sums.length).forEach(i -> assertThat(sums[i][0]).isEqualTo(3L * i));
        });
    }

    @Test
    void aStageMayWaitForALaterCollective() {
        Job.of(2).run(world -> {
            long[] sum = {1};
            CompletableFuture<Void> first = world.async().barrier();
            CompletableFuture<Void> second = world.async().allReduce(Data.of(sum), Reduction.SUM);
            first.thenRun(second::join).join();
            assertThat(sum[0]).isEqualTo(2);
        });
    }

    @Test
    void subGroupsHaveTheirOwnRanksAndRunSideBySide() {
        Job.of(7).hosts(rank -> rank / 3).run(world -> {
            try (Group parity = world.split(world.rank() % 2, -world.rank());
                    Group host = world.splitByHost();
                    Group twin = parity.duplicate()) {
                List<int[]> members = Job.inParallel(3, i -> () -> {
                    Group group = List.of(parity, host, twin).get(i);
                    int[] all = new int[group.size()];
                    group.allGather(Data.of(new int[] {world.rank()}), Data.of(all));
                    new Trial(group, i, Trial.Kind.ALL_REDUCE, 200_000).run();
                    return all;
                });
                assertThat(members.get(0))
                        .isEqualTo(world.rank() % 2 == 0 ? new int[] {6, 4, 2, 0} : new int[] {5, 3, 1})
                        .isEqualTo(members.get(2));
                assertThat(members.get(1))
                        .isEqualTo(IntStream.range(0, 7)
                                .filter(rank -> rank / 3 == world.rank() / 3)
                                .toArray());
            }
        });
    }

    @Test
    void aWrongArgumentIsRefusedAndHasNoEffect() {
        Job.of(2).run(world -> {
            Data four = Data.of(new double[4]);
            Data readOnly = Data.of(world.buffers().wrap(ByteBuffer.allocate(32).asReadOnlyBuffer()), Datatype.DOUBLE);
            Map<String, Runnable> calls = Map.of(
                    "no rank 2 in a group of 2", () -> world.broadcast(four, 2),
                    "applies to integers", () -> world.allReduce(four, Reduction.BITWISE_OR),
                    "DOUBLE", () -> world.allReduce(four, Data.of(new long[4]), Reduction.SUM),
                    "one of 2 here, and not of 4", () -> world.allGather(Data.of(new double[4]), four),
                    "overlap", () -> world.allReduce(four.slice(0, 3), four.slice(1, 3), Reduction.SUM),
                    "cannot be divided evenly", () -> world.async().allGather(four.slice(0, 3)),
                    "add up to 3", () -> world.allGather(Data.of(new double[1]), four, new long[] {1, 2}),
                    "cannot be -1", () -> world.allToAll(four, new long[] {-1, 5}, four, new long[] {2, 2}),
                    "read-only", () -> world.allReduce(four, readOnly, Reduction.SUM),
                    "the root must give 'all'", () -> world.gather(four, null, world.rank()));
            if (world.rank() == 1) {
                calls.forEach((text, call) -> assertThatThrownBy(call::run)
                        .isInstanceOf(FabricException.class)
                        .hasMessageContaining(text));
            }
            int[] count = {1};
            world.allReduce(count, Reduction.SUM);
            assertThat(count).containsExactly(2);
        });
    }

    /** Returns sums that would differ in their last bits if the ranks' values were added in another order. */
    private static List<Double> sumsOfManySizes(Group world) {
        Random random = new Random(world.rank());
        List<Double> sums = new ArrayList<>();
        for (int count : new int[] {1, 200, 1000, 8000, 70_001}) {
            double[] values =
                    random.doubles(count).map(x -> x - 0.5).map(Math::tan).toArray();
            world.allReduce(values, Reduction.SUM);
            Arrays.stream(values).forEach(sums::add);
        }
        double[] parts = random.doubles(world.size() * 10_000L).map(Math::tan).toArray();
        world.reduceScatter(Data.of(parts), Data.of(parts).slice(world.rank() * 10_000L, 10_000), Reduction.SUM);
        world.allGather(Data.of(parts));
        Arrays.stream(parts).forEach(sums::add);
        return sums;
    }
}
