package org.fabric.api;

/** What may be done with a {@link MemoryRegion}, as listed in fi_mr(3). Local use of a buffer never needs a right. */
public enum Access implements Flag {
    /** Takes the result of a local read or fetch. */
    READ("FI_READ", 8),
    /** Is the source of a local write or atomic. */
    WRITE("FI_WRITE", 9),
    /** Takes messages. */
    RECV("FI_RECV", 10),
    /** Is the source of messages. */
    SEND("FI_SEND", 11),
    /** Peers may read it, and fetch from it. */
    REMOTE_READ("FI_REMOTE_READ", 12),
    /** Peers may write it, and change it by atomics. */
    REMOTE_WRITE("FI_REMOTE_WRITE", 13);

    private final String symbol;
    private final long bit;

    Access(String symbol, int position) {
        this.symbol = symbol;
        this.bit = 1L << position;
    }

    @Override
    public String symbol() {
        return symbol;
    }

    @Override
    public long bit() {
        return bit;
    }
}
