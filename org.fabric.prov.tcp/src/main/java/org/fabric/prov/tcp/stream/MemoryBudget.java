package org.fabric.prov.tcp.stream;

/** A count of the heap that the connections of a domain hold together. Once it is spent, each makes do with very little. */
public final class MemoryBudget {
    private final long limit;
    private long used;

    /** Creates a budget of so many bytes. */
    public MemoryBudget(long limit) {
        this.limit = limit;
    }

    public void charge(long bytes) {
        used += bytes;
    }

    public void refund(long bytes) {
        used -= bytes;
    }

    public long used() {
        return used;
    }

    public boolean isSpent() {
        return used > limit;
    }
}
