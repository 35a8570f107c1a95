package org.fabric.core.async.progress;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class TimerThreadTest {
    @Test
    void itRunsUntilTheLastEndpointHasClosed() throws InterruptedException {
        TimerThread.retain();
        TimerThread.retain();
        Thread timer = runnerOfATask();

        TimerThread.release();
        assertThat(runnerOfATask()).isSameAs(timer);

        TimerThread.release();
        timer.join(30_000);
        assertThat(timer.isAlive()).isFalse();
    }

    private static Thread runnerOfATask() {
        CompletableFuture<Thread> runner = new CompletableFuture<>();
        TimerThread.schedule(0, () -> runner.complete(Thread.currentThread()));
        return runner.join();
    }
}
