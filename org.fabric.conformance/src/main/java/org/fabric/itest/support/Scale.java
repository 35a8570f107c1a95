package org.fabric.itest.support;

import java.time.Duration;

/**
 * How much work the machine can bear, as the property {@code fabric.scale}: 1 by default, and 0.1 for an emulated
 * processor. Counts and lengths shrink by it, and time limits grow.
 */
public final class Scale {
    private static final double FACTOR = Double.parseDouble(System.getProperty("fabric.scale", "1"));

    private Scale() {}

    public static boolean isReduced() {
        return FACTOR < 1;
    }

    /** Returns whether even a child JVM, or a second run of a test, costs too much: {@code fabric.brief=true}. */
    public static boolean isBrief() {
        return Boolean.getBoolean("fabric.brief");
    }

    /** Returns this machine's share of a count. Small counts are small already, and stay. */
    public static int count(int usual) {
        return Math.max(Math.min(usual, 5), (int) (usual * FACTOR));
    }

    /** Returns how long to wait for what an ordinary machine does well within this time. */
    public static Duration patience(Duration usual) {
        return Duration.ofNanos((long) (usual.toNanos() / Math.sqrt(FACTOR)));
    }
}
