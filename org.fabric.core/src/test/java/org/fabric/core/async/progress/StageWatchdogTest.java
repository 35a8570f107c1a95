package org.fabric.core.async.progress;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import org.fabric.core.async.progress.StageWatchdog.Verdict;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** The test makes the checks itself, so no time has to pass. */
class StageWatchdogTest {
    private final StageWatchdog watchdog = new StageWatchdog(() -> {});
    private final CompletableFuture<Void> future = new CompletableFuture<>();
    private final Semaphore semaphore = new Semaphore(0);

    @AfterEach
    void release() {
        future.complete(null);
        semaphore.release();
    }

    @Test
    void aStageThatComputesIsSlowButNeverBlocked() {
        assertThat(watchdog.check(Thread.currentThread(), 1)).isEqualTo(Verdict.MOVING);
        for (int i = 0; i <= StageWatchdog.CHECKS_OF_OTHER_WAITS; i++) {
            assertThat(watchdog.check(Thread.currentThread(), 1)).isEqualTo(Verdict.SLOW);
        }
        assertThat(watchdog.check(null, 1)).isEqualTo(Verdict.MOVING);
    }

    @Test
    void aStageThatWaitsForAFutureIsBlockedAtTheSecondCheck() {
        Thread stage = parkedIn(future::join);
        assertThat(watchdog.check(stage, 1)).isEqualTo(Verdict.MOVING);
        assertThat(watchdog.check(stage, 2)).isEqualTo(Verdict.MOVING);
        assertThat(watchdog.check(stage, 2)).isEqualTo(Verdict.BLOCKED);
    }

    @Test
    void anotherWaitIsBlockedOnlyAfterManyChecks() {
        Thread stage = parkedIn(semaphore::acquireUninterruptibly);
        assertThat(watchdog.check(stage, 1)).isEqualTo(Verdict.MOVING);
        for (int i = 1; i < StageWatchdog.CHECKS_OF_OTHER_WAITS; i++) {
            assertThat(watchdog.check(stage, 1)).isEqualTo(Verdict.SLOW);
        }
        assertThat(watchdog.check(stage, 1)).isEqualTo(Verdict.BLOCKED);
    }

    private static Thread parkedIn(Runnable wait) {
        Thread thread = new Thread(wait);
        thread.start();
        while (LockSupport.getBlocker(thread) == null) {
            Thread.yield();
        }
        return thread;
    }
}
