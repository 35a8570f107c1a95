package org.fabric.group;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import java.util.Arrays;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;
import org.fabric.api.Buffer;
import org.fabric.api.ClosedException;
import org.fabric.api.Datatype;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A rank that dies, leaves or cannot go on ends the others' operations with an error that names it. */
class FailureTest {
    /** A thread that has a value here can make no other thread, as if the process had reached its limit. */
    private static final ThreadLocal<Boolean> THREAD_LIMIT = new InheritableThreadLocal<>() {
        @Override
        protected Boolean childValue(Boolean parent) {
            throw new OutOfMemoryError("unable to create native thread");
        }
    };

    @ParameterizedTest
    @CsvSource({"shm, 1", "tcp, 1", "shm, 200000", "tcp, 200000", "shm, 2000000"})
    void everyRankNamesTheDeadOneThoughTheOthersLeaveAtOnce(String provider, int count) {
        Job job = Job.of(11).on(provider).hosts(rank -> count == 200_000 ? rank / 4 : 0);
        job.run(world -> {
            if (world.rank() == 6) {
                CompletableFuture.delayedExecutor(100, TimeUnit.MILLISECONDS).execute(() -> job.kill(6));
            }
            Buffer memory = world.buffers().allocate(8L * count);
            FabricException error = failureOf(() -> {
                while (true) {
                    memory.putLong(8L * (count - 1), 1);
                    world.allReduce(Data.of(memory, Datatype.INT64), Reduction.SUM);
                    assertThat(memory.getLong(8L * (count - 1))).isEqualTo(11);
                }
            });
            if (world.rank() != 6) {
                assertNames(error, "rank 6 has died");
                assertNames(failureOf(world::barrier), "rank 6 has died");
            }
        });
    }

    @Test
    void aDeathIsNoticedWhileTheRanksThatWouldWaitForItCompute() {
        CountDownLatch told = new CountDownLatch(1);
        Job job = Job.of(4);
        job.run(world -> {
            if (world.rank() == 0) {
                assertNames(failureOf(world::barrier), "rank 3 has died");
                told.countDown();
            } else if (world.rank() == 3) {
                job.kill(3);
            }
            told.await();
        });
    }

    @Test
    void aDeathIsNoticedAfterItsWatcherHasLeft() {
        Job job = Job.of(4);
        job.run(world -> {
            if (world.rank() == 0) {
                assertNames(
                        failureOf(() -> world.receive(Group.ANY_SOURCE, 0, Data.of(new int[1]))), "rank 3 has died");
            } else if (world.rank() == 3) {
                // After the two messages of joining comes the promise to rank 0, which has gone past ranks 1 and 2.
                while (job.statistics(3).get("shm.sent.eager") < 3) {
                    Thread.sleep(20);
                }
                job.kill(3);
            }
        });
    }

    @Test
    void groupsWithoutTheDeadRankGoOn() {
        Job job = Job.of(5);
        job.run(world -> {
            Group part = world.split(world.rank() < 3 ? 0 : 1, 0);
            job.meet();
            if (world.rank() == 4) {
                job.kill(4);
                return;
            }
            CompletableFuture<Status> pending = world.async().receive(Group.ANY_SOURCE, 0, Data.of(new int[1]));
            assertNames(failureOf(world::barrier), "rank 4 has died");
            assertThatThrownBy(pending::join).hasMessageContaining("rank 4 has died");
            if (world.rank() == 3) {
                assertNames(failureOf(part::barrier), "it is rank 1 of this group");
            } else {
                new Trial(part, 1, Trial.Kind.ALL_REDUCE, 500_000).run();
            }
        });
    }

    @ParameterizedTest
    @ValueSource(strings = {"shm", "tcp"})
    void leavingInGoodOrderFailsNobody(String provider) {
        Job.of(4).on(provider).run(world -> {
            if (world.rank() % 2 == 0) {
                Thread.sleep(1200);
                int[] theirs = {-1};
                int other = 2 - world.rank();
                world.sendReceive(other, Data.of(new int[] {world.rank()}), other, Data.of(theirs), 0);
                assertThat(theirs).containsExactly(other);
            }
        });
    }

    @Test
    void aRankThatHasLeftIsNotWaitedFor() {
        Job job = Job.of(5);
        job.run(world -> {
            Job.warmUp(world);
            job.meet();
            if (world.rank() != 2) {
                assertNames(failureOf(world::barrier), "rank 2 has ");
            }
        });
    }

    @Test
    void aReceiveFromAnyRankEndsWhenAllHaveLeft() {
        Job.of(3).run(world -> {
            if (world.rank() == 0) {
                assertNames(
                        failureOf(() -> world.receive(Group.ANY_SOURCE, 0, Data.of(new int[1]))),
                        "all other ranks have left");
            }
        });
    }

    @Test
    void aRankThatHasClosedASubGroupIsNotWaitedFor() {
        Job.of(4).run(world -> {
            try (Group twin = world.duplicate()) {
                if (world.rank() != 1) {
                    assertNames(failureOf(twin::barrier), "rank 1 has closed the group");
                }
            }
            new Trial(world, 2, Trial.Kind.ALL_TO_ALL, 100_000).run();
        });
    }

    @Test
    void waitsThatNameNoRankEndWhenAllHaveLeftTheSubGroup() {
        Job.of(3).run(world -> {
            Group twin = world.duplicate();
            SymmetricHeap heap = twin.allocateHeap(8);
            if (world.rank() == 0) {
                assertNames(failureOf(() -> heap.waitUntil(0, value -> value != 0)), "all other ranks have left");
                assertNames(
                        failureOf(() -> twin.receive(Group.ANY_SOURCE, 0, Data.of(new int[1]))),
                        "all other ranks have left");
                world.send(1, 0, Data.of(new int[0]));
            } else if (world.rank() == 1) {
                twin.close();
                world.receive(0, 0, Data.of(new int[0]));
            }
        });
    }

    @ParameterizedTest
    @ValueSource(strings = {"shm", "tcp"})
    void aLargeSendToARankThatHasClosedTheSubGroupFails(String provider) {
        Job.of(2).on(provider).run(world -> {
            try (Group twin = world.duplicate()) {
                if (world.rank() == 0) {
                    Data data = Data.of(new byte[1 << 20]);
                    assertNames(failureOf(() -> twin.send(1, 0, data)), "rank 1 has closed the group");
                    assertThat(List.of(
                                    twin.async().send(1, 0, data), twin.async().receive(1, 0, data)))
                            .allMatch(CompletableFuture::isCompletedExceptionally);
                }
            }
            world.barrier();
        });
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 60_000})
    void anInterruptInSharedMemoryLeavesNoWrongResult(int count) {
        Job.of(5).run(world -> {
            try (Group twin = world.duplicate()) {
                Job.warmUp(twin);
                world.barrier();
                if (world.rank() == 2) {
                    CompletableFuture.delayedExecutor(30, TimeUnit.MILLISECONDS)
                            .execute(Thread.currentThread()::interrupt);
                }
                long[] values = new long[count];
                assertThat(failureOf(() -> {
                            for (long call = 0; ; call++) {
                                Arrays.fill(values, call);
                                twin.allReduce(values, Reduction.SUM);
                                assertThat(LongStream.of(values).summaryStatistics())
                                        .extracting(LongSummaryStatistics::getMin, LongSummaryStatistics::getMax)
                                        .containsOnly(5 * call);
                            }
                        }))
                        .hasMessage("rank 2 has failed: its thread was interrupted");
                assertThat(Thread.interrupted()).isEqualTo(world.rank() == 2);
            }
            world.barrier();
        });
    }

    @Test
    void anInterruptEndsACollectiveThatNeedNotWait() {
        Job.of(1).run(world -> {
            Thread.currentThread().interrupt();
            assertThat(failureOf(world::barrier).code()).isEqualTo(ErrorCode.INTERRUPTED);
            assertThat(Thread.interrupted()).isTrue();
        });
    }

    @Test
    void anInterruptEndsTheCollectiveEverywhere() {
        CountDownLatch thrown = new CountDownLatch(1);
        Job.of(3).run(world -> {
            if (world.rank() == 2) {
                thrown.await();
            } else if (world.rank() == 0) {
                Thread.currentThread().interrupt();
            }
            FabricException error = failureOf(() -> {
                world.barrier();
                world.barrier();
            });
            thrown.countDown();
            assertThat(error).hasMessage("rank 0 has failed: its thread was interrupted");
            assertThat(Thread.interrupted()).isEqualTo(world.rank() == 0);
        });
    }

    @ParameterizedTest
    @ValueSource(strings = {"shm", "tcp"})
    void aRankThatCannotDoItsPartFailsOnlyThatGroup(String provider) {
        Job.of(4).on(provider).run(world -> {
            Group twin = world.duplicate();
            Buffer memory = world.buffers().allocate(4 << 20);
            Data data = Data.of(memory, Datatype.INT64);
            if (world.rank() == 1) {
                memory.close();
            }
            assertThat(failureOf(() -> twin.allReduce(data, Reduction.SUM)))
                    .hasMessageContainingAll("rank 1 has failed", "is closed");
            new Trial(world, 3, Trial.Kind.ALL_REDUCE, 500_000).run();
        });
    }

    @Test
    void aRankThatCanStartNoThreadFailsTheGroupAndStillCloses() {
        Job.of(2).run(world -> {
            if (world.rank() == 0) {
                THREAD_LIMIT.set(true);
                assertThatThrownBy(world.async()::barrier).isInstanceOf(OutOfMemoryError.class);
            }
            assertThat(failureOf(world::barrier)).hasMessageContainingAll("rank 0 has failed", "native thread");
        });
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aFutureThatFoundNoThreadStillCompletes(boolean leavesTheJob) {
        Job.of(1).run(world -> {
            Group twin = world.duplicate();
            CompletableFuture<Status> pending = twin.async().receive(0, 0, Data.of(new int[1]));
            THREAD_LIMIT.set(true);
            (leavesTheJob ? world : twin).close();
            THREAD_LIMIT.remove();
            assertThatThrownBy(pending::join).hasCauseInstanceOf(ClosedException.class);
        });
    }

    @Test
    void groupsThatHaveFailedKeepNoReceive() {
        Job job = Job.of(2);
        job.run(world -> {
            long before = job.statistics(world.rank()).get("pending.receives");
            for (int i = 0; i < 20; i++) {
                try (Group twin = world.duplicate()) {
                    Thread.currentThread().interrupt();
                    failureOf(() -> twin.receive(1 - world.rank(), 0, Data.of(new int[1])));
                    Thread.interrupted();
                }
            }
            world.barrier();
            while (job.statistics(world.rank()).get("pending.receives") > before) {
                Thread.sleep(20);
            }
            world.barrier();
        });
    }

    @Test
    void closingEndsWhatIsPending() {
        Job.of(2).run(world -> {
            Group twin = world.duplicate();
            if (world.rank() == 0) {
                List<CompletableFuture<?>> pending = List.of(
                        twin.async().barrier(),
                        twin.async().barrier(),
                        twin.async().receive(1, 0, Data.of(new int[1])),
                        twin.async().send(1, 0, Data.of(new int[1 << 20])));
                twin.close();
                pending.forEach(future -> assertThatThrownBy(future::join).hasCauseInstanceOf(ClosedException.class));
                assertThatThrownBy(twin::barrier).isInstanceOf(ClosedException.class);
            }
            world.barrier();
        });
    }

    @Test
    void closingLeavesNoThread() throws InterruptedException {
        Set<Thread> before = Thread.getAllStackTraces().keySet();
        Job.of(2).run(world -> world.async().barrier().join());
        for (Thread thread : Thread.getAllStackTraces().keySet()) {
            if (!before.contains(thread) && thread.getName().startsWith("fabric-rank")) {
                thread.join(20_000);
                assertThat(thread.isAlive()).as(thread.getName()).isFalse();
            }
        }
    }

    private static FabricException failureOf(Runnable call) {
        FabricException error = catchThrowableOfType(FabricException.class, call::run);
        assertThat(error).isNotNull();
        return error;
    }

    private static void assertNames(FabricException error, String text) {
        assertThat(error).hasMessageContaining(text);
        assertThat(error.code()).isEqualTo(ErrorCode.PEER_GONE);
    }
}
