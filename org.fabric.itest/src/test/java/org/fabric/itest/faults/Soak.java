package org.fabric.itest.faults;

import java.time.Duration;
import java.util.Random;
import org.fabric.itest.support.Scale;

/** The size and the seed of a run. */
public final class Soak {
    public static final long SEED = Long.getLong("fabric.seed", 1);

    private Soak() {}

    public static int count(int quick, int full) {
        return Boolean.getBoolean("fabric.soak") ? full : Scale.count(quick);
    }

    /** For what costs an emulated machine even more than the rest, such as making connections. */
    static int costly(int quick, int full) {
        return Scale.count(count(quick, full));
    }

    public static Random random() {
        return new Random(SEED);
    }

    /** Returns a time whose logarithm is uniform, so that it finds windows of every width. */
    public static Duration upTo(Duration longest, Random random) {
        return Duration.ofNanos((long) Math.pow((double) longest.toNanos() / 1000, random.nextDouble()) * 1000);
    }

    /** Passes a time that is too short to sleep for. */
    static void spin(long nanos) {
        long start = System.nanoTime();
        while (System.nanoTime() - start < nanos) {
            Thread.onSpinWait();
        }
    }
}
