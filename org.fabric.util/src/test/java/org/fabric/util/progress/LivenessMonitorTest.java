package org.fabric.util.progress;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

class LivenessMonitorTest {
    private static final long ROUND = TimeUnit.HOURS.toNanos(1);
    private static final long NOW = 5 * ROUND;

    private final LivenessMonitor monitor = new LivenessMonitor(() -> NOW, ROUND);
    private boolean needed = true;
    private final LivenessMonitor.Entry entry = monitor.entry(() -> needed, () -> 1);

    @Test
    void visitsANeededPeerOnceARound() {
        assertThat(entry.watch()).isTrue();
        assertThat(entry.watch()).isFalse();

        assertThat(monitor.tick(NOW)).isZero();
        assertThat(monitor.tick(NOW + ROUND)).isEqualTo(1);
        assertThat(monitor.tick(NOW + ROUND)).isZero();
        assertThat(monitor.nanosLeft(NOW + ROUND)).isEqualTo(ROUND);
    }

    @Test
    void pauseOfManyRoundsCountsAsOne() {
        entry.watch();
        long later = NOW + 10 * ROUND;

        assertThat(monitor.tick(later) + monitor.tick(later + 1)).isEqualTo(1);
    }

    @Test
    void peerThatIsNoLongerNeededLeavesNoTimerAndCanBeWatchedAgain() {
        entry.watch();
        needed = false;

        assertThat(monitor.nanosLeft(NOW)).isEqualTo(Driver.FOREVER);
        assertThat(entry.watch()).isTrue();
        assertThat(monitor.tick(NOW + ROUND)).isZero();
    }

    @Test
    void roundOfZeroWatchesNobody() {
        LivenessMonitor off = new LivenessMonitor(() -> NOW, 0);

        assertThat(off.entry(() -> true, () -> 1).watch()).isFalse();
        assertThat(off.nanosLeft(NOW)).isEqualTo(Driver.FOREVER);
    }
}
