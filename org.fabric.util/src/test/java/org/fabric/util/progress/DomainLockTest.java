package org.fabric.util.progress;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.fabric.util.libc.Membarrier;
import org.junit.jupiter.api.Test;

class DomainLockTest {
    private long guarded;
    private long now;

    /** A fresh lock each round, since revocations soon stop a lock from being biased. */
    @Test
    void excludesOthersWhileBiasesAreGrantedAndRevoked() throws Exception {
        ExecutorService threads = Executors.newFixedThreadPool(3);
        try {
            for (int round = 0; round < 200; round++) {
                DomainLock lock = new DomainLock(1, () -> now);
                guarded = 0;
                List<Future<?>> workers = new ArrayList<>();
                for (int i = 0; i < 3; i++) {
                    workers.add(threads.submit(() -> increment(lock, 10_000)));
                }
                for (Future<?> worker : workers) {
                    worker.get();
                }
                assertThat(guarded).isEqualTo(30_000);
            }
        } finally {
            threads.shutdownNow();
        }
    }

    @Test
    void theOwnerOfABiasReentersWhileAnotherThreadWaitsToRevokeIt() throws Exception {
        DomainLock lock = new DomainLock(1, () -> now);
        increment(lock, 2);
        lock.lock();
        Thread other = new Thread(() -> increment(lock, 1));
        other.start();
        while (other.getState() != Thread.State.TIMED_WAITING && other.getState() != Thread.State.WAITING) {
            assertThat(other.isAlive()).isTrue();
            Thread.yield();
        }
        increment(lock, 1);
        assertThat(guarded).isEqualTo(3);
        lock.unlock();
        other.join();
        assertThat(guarded).isEqualTo(4);
    }

    @Test
    void aVisitorDoesNotDelayTheNextBias() throws Exception {
        assumeTrue(Membarrier.AVAILABLE, "without membarrier there is no bias");
        DomainLock lock = new DomainLock(4, () -> now);
        for (int visit = 0; visit < 10; visit++) {
            increment(lock, 4);
            assertThat(lock.isBiased()).isTrue();
            Thread visitor = new Thread(() -> {
                lock.lockAsVisitor();
                lock.unlock();
            });
            visitor.start();
            visitor.join();
            assertThat(lock.isBiased()).isFalse();
        }
    }

    @Test
    void revocationsDelayTheNextBiasOnlyWhileTheyAreFrequent() throws Exception {
        assumeTrue(Membarrier.AVAILABLE, "without membarrier there is no bias");
        DomainLock lock = new DomainLock(4, () -> now);
        List<Integer> streaks = new ArrayList<>();
        for (long lasts : new long[] {0, 0, DomainLock.LASTING_NANOS, DomainLock.LASTING_NANOS - 1, 0}) {
            int streak = 0;
            for (; !lock.isBiased(); streak++) {
                lock.lock();
                lock.unlock();
            }
            streaks.add(streak);
            now += lasts;
            Thread other = new Thread(() -> increment(lock, 1));
            other.start();
            other.join();
        }
        assertThat(streaks).containsExactly(4, 8, 16, 4, 8);
    }

    private void increment(DomainLock lock, int times) {
        for (int i = 0; i < times; i++) {
            lock.lock();
            long before = guarded;
            lock.lock();
            lock.unlock();
            guarded = before + 1;
            lock.unlock();
        }
    }
}
