package org.fabric.prov.tcp.protocol;

import java.util.Arrays;

/** Issues rendezvous ids from 1 on. No id is higher than the most that have ever been in use at once. */
final class RendezvousIds {
    private int[] free = {};
    private int freeCount;
    private int highest;

    int inUse() {
        return highest - freeCount;
    }

    int take() {
        return freeCount > 0 ? free[--freeCount] : ++highest;
    }

    void release(int id) {
        if (freeCount == free.length) {
            free = Arrays.copyOf(free, 2 * highest);
        }
        free[freeCount++] = id;
    }
}
