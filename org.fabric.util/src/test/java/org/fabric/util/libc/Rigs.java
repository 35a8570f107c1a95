package org.fabric.util.libc;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Assumptions;

/** A missing rig skips a test, or fails it in CI. */
final class Rigs {
    private Rigs() {}

    static void require(boolean present, String what) {
        if (Boolean.parseBoolean(System.getenv("CI"))) {
            assertThat(present).as("CI needs " + what).isTrue();
        }
        Assumptions.assumeTrue(present, "needs " + what);
    }
}
