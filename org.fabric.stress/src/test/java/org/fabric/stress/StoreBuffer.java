package org.fabric.stress;

import java.util.concurrent.ThreadLocalRandom;

/**
 * Widens the window that a missing store-load fence opens. A processor's stores become visible in order, so those that
 * follow a cache miss wait behind it, while its loads go ahead. Copying a message into a ring has the same effect.
 */
public final class StoreBuffer {
    private static final int MOST_MISSES = 8;

    /** Too large for a core's caches. */
    private static final byte[] COLD = new byte[64 << 20];

    private StoreBuffer() {}

    /** Holds up this thread's next stores for a random time. */
    public static void stall() {
        ThreadLocalRandom random = ThreadLocalRandom.current();
        for (int misses = random.nextInt(MOST_MISSES); misses > 0; misses--) {
            COLD[random.nextInt(COLD.length)] = 1;
        }
    }
}
