package org.fabric.core.async.progress;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;

class RecentWaitersTest {
    private final RecentWaiters waiters = new RecentWaiters();

    @Test
    void aWaiterCountsUntilItIsServedWhateverBecomesOfOthers() {
        AtomicBoolean served = new AtomicBoolean();
        waiters.add(() -> true, 0);
        waiters.add(served::get, 0);
        waiters.add(() -> true, 0);
        assertThat(waiters.anyWaits(1)).isTrue();
        served.set(true);
        assertThat(waiters.anyWaits(1)).isFalse();
        assertThat(waiters.isEmpty()).isTrue();
    }

    @Test
    void aThreadThatWaitsForLongStopsCounting() {
        waiters.add(() -> false, 0);
        assertThat(waiters.anyWaits(RecentWaiters.RECENT_NANOS - 1)).isTrue();
        assertThat(waiters.anyWaits(RecentWaiters.RECENT_NANOS)).isFalse();
    }
}
