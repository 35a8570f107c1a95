package org.fabric.core.async.rpc;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Random;
import org.junit.jupiter.api.Test;

class ReusePolicyTest {
    private static final int PERIOD = ReusePolicy.COPIES_BETWEEN_TRIALS + ReusePolicy.TRIAL_COPIES;

    private final ReusePolicy policy = new ReusePolicy();
    private final Random random = new Random(1);

    @Test
    void itFollowsTheFasterWayThroughPausesAndChanges() {
        for (int round = 0; round < 3; round++) {
            shareReused(2 * PERIOD, 2500, 5000);
            assertThat(shareReused(20 * PERIOD, 2500, 5000)).isBetween(0.98, 0.99);
            shareReused(2 * PERIOD, 10_000, 5000);
            assertThat(shareReused(20 * PERIOD, 10_000, 5000)).isBetween(0.01, 0.02);
        }
    }

    private double shareReused(int copies, long reuseNanos, long rotateNanos) {
        int reused = 0;
        for (int i = 0; i < copies; i++) {
            boolean reuses = policy.reuses();
            long pause = random.nextInt(10) == 0 ? 1_000_000 : 0;
            policy.record(64 << 10, (reuses ? reuseNanos : rotateNanos) + pause);
            reused += reuses ? 1 : 0;
        }
        return (double) reused / copies;
    }
}
