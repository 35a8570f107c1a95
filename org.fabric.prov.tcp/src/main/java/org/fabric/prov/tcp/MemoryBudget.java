package org.fabric.prov.tcp;

/** Bytes of heap that the connections of a domain hold together. Once it is spent, each gets by on very little. */
final class MemoryBudget {
    private final long limit;
    private long used;

    MemoryBudget(long limit) {
        this.limit = limit;
    }

    /** Counts bytes, or with a negative number stops counting them. */
    void charge(long bytes) {
        used += bytes;
    }

    long used() {
        return used;
    }

    boolean isSpent() {
        return used > limit;
    }
}
