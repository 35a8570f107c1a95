package org.fabric.util.progress;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

class PatrolTest {
    private static final long ROUND = TimeUnit.HOURS.toNanos(1);

    private final Patrol patrol = new Patrol(ROUND);
    private boolean needed = true;
    private final Patrol.Ward ward = patrol.ward(() -> needed, () -> 1);

    @Test
    void visitsANeededPeerOnceARound() {
        assertThat(ward.watch()).isTrue();
        assertThat(ward.watch()).isFalse();
        long now = System.nanoTime();

        assertThat(patrol.tick(now)).isZero();
        assertThat(patrol.tick(now + ROUND)).isEqualTo(1);
        assertThat(patrol.tick(now + ROUND)).isZero();
        assertThat(patrol.nanosLeft(now + ROUND)).isEqualTo(ROUND);
    }

    @Test
    void pauseOfManyRoundsCountsAsOne() {
        ward.watch();
        long later = System.nanoTime() + 10 * ROUND;

        assertThat(patrol.tick(later) + patrol.tick(later + 1)).isEqualTo(1);
    }

    @Test
    void peerThatIsNoLongerNeededLeavesNoTimerAndCanBeWatchedAgain() {
        ward.watch();
        needed = false;

        assertThat(patrol.nanosLeft(System.nanoTime())).isEqualTo(Driver.FOREVER);
        assertThat(ward.watch()).isTrue();
        assertThat(patrol.tick(System.nanoTime() + ROUND)).isZero();
    }

    @Test
    void roundOfZeroWatchesNobody() {
        Patrol off = new Patrol(0);

        assertThat(off.ward(() -> true, () -> 1).watch()).isFalse();
        assertThat(off.nanosLeft(System.nanoTime())).isEqualTo(Driver.FOREVER);
    }
}
