package org.fabric.group.transport;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;

/** A burst of futures takes few threads, and yet no stage waits for ever behind those that block. */
class CompleterTest {
    private final AtomicInteger running = new AtomicInteger();
    private final AtomicInteger most = new AtomicInteger();
    private final Completer completer = new Completer(task -> new Thread(task).start());

    /** A pause of the whole machine can pass for stuck workers, and adds a thread. */
    @Test
    void aBurstOfSlowStagesSharesTheWorkers() throws InterruptedException {
        CountDownLatch done = new CountDownLatch(2000);
        for (int i = 0; i < 2000; i++) {
            completer.execute(() -> {
                most.accumulateAndGet(running.incrementAndGet(), Math::max);
                LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(4));
                running.decrementAndGet();
                done.countDown();
            });
        }
        done.await();
        assertThat(most.get()).isBetween(2, 2 * Completer.WORKERS);
    }

    @Test
    void moreStagesThanWorkersMayWaitForALaterFuture() throws InterruptedException {
        CompletableFuture<Void> later = new CompletableFuture<>();
        CountDownLatch done = new CountDownLatch(2 * Completer.WORKERS);
        for (int i = 0; i < 2 * Completer.WORKERS; i++) {
            completer.execute(() -> {
                later.join();
                done.countDown();
            });
        }
        completer.execute(() -> later.complete(null));
        assertThat(done.await(30, TimeUnit.SECONDS)).isTrue();
    }
}
