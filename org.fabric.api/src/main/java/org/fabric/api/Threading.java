package org.fabric.api;

/** Who serialises the calls on a domain and on the objects opened from it, as listed in fi_domain(3). */
public enum Threading implements Symbolic {
    /** The library does: any thread may call anything at any time. */
    SAFE("FI_THREAD_SAFE", 1),
    /** The application does, and may get a cheaper path. {@code close} stays safe from any thread. */
    DOMAIN("FI_THREAD_DOMAIN", 3);

    private final String symbol;
    private final int code;

    Threading(String symbol, int code) {
        this.symbol = symbol;
        this.code = code;
    }

    @Override
    public String symbol() {
        return symbol;
    }

    /** Returns libfabric's number for this constant. */
    public int code() {
        return code;
    }
}
