package org.fabric.util.progress;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** The policy against simulated peers, on a clock that each step advances. */
class SpinPolicyTest {
    private static final long SPIN = 50_000;
    private static final long LOOK = 100;
    private static final long WAKE_UP = 10_000;
    private static final int LULLS = 10_000;

    private final SpinPolicy policy = new SpinPolicy(SPIN);
    private long now = -1_000_000;
    private int yields;
    private int sleeps;

    @Test
    void aPeerOnAnotherCoreIsAwaitedBySpinningAlone() {
        assertThat(meanLull(1000, false, 300)).isEqualTo(1000);
        assertThat(yields + sleeps).isZero();
    }

    @Test
    void aPeerOnThisCoreGetsItAtOnce() {
        assertThat(meanLull(0, true, 1500)).isLessThan(1700);
        assertThat(sleeps).isZero();
    }

    @Test
    void secondLooksReturnWhenAProgramOnASharedCoreGoesOverToPolling() {
        meanLull(0, true, 1500);
        assertThat(IntStream.range(0, 5000).filter(poll -> policy.skipsLook())).hasSize(1024);

        meanLull(0, true, 1500);
        assertThat(policy.skipsLook()).isTrue();
    }

    @Test
    void spinningReturnsWhenThePeerHasMovedToAnotherCore() {
        meanLull(0, true, 1500);
        yields = 0;
        meanLull(200, false, 500);
        assertThat(yields).isLessThan(100);
    }

    @Test
    void aCoreThatOthersKeepIsSleptOnAndSeldomYielded() {
        assertThat(meanLull(0, true, 3_000_000)).isLessThan(2 * WAKE_UP);
    }

    @Test
    void longLullsStartWithSleepUntilShortOnesReturn() {
        meanLull(1_000_000, false, 300);
        assertThat(yields).isLessThan(LULLS * (int) (SPIN / 300) / 10);
        sleeps = 0;
        meanLull(1000, false, 300);
        assertThat(sleeps).isLessThan(20);
    }

    @Test
    void oneLongLullInTwoDoesNotStopTheSpinning() {
        for (int i = 0; i < 100; i++) {
            lull(1_000_000, false, 300);
            assertThat(lull(1000, false, 300)).isEqualTo(1000);
        }
    }

    private long meanLull(long answerNanos, boolean sameCore, long yieldNanos) {
        long total = 0;
        for (int i = 0; i < LULLS; i++) {
            total += lull(answerNanos, sameCore, yieldNanos);
        }
        return total / LULLS;
    }

    /** A peer on the same core answers only once this thread has given way. */
    private long lull(long answerNanos, boolean sameCore, long yieldNanos) {
        long start = ++now;
        boolean peerHasRun = !sameCore;
        while (!peerHasRun || now - start < answerNanos) {
            SpinPolicy.Step step = policy.next(start, now);
            peerHasRun |= step != SpinPolicy.Step.SPIN;
            switch (step) {
                case SPIN -> now += LOOK;
                case YIELD -> {
                    yields++;
                    policy.yielded(now, now + yieldNanos);
                    now += yieldNanos;
                }
                case SLEEP -> {
                    sleeps++;
                    now = Math.max(now, start + answerNanos) + WAKE_UP;
                }
            }
        }
        return now - start;
    }
}
