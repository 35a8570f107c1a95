package org.fabric.api;

/**
 * A demand that a provider makes of the layer above it, as listed in fi_getinfo(3). This API meets all but
 * {@link #RX_CQ_DATA} itself, and {@link Hints} tolerate all by default.
 */
public enum Mode implements Flag {
    /** Each operation needs a large scratch area. */
    CONTEXT2("FI_CONTEXT2", 52),
    /**
     * A write with remote completion data uses up the target's oldest receive, which ends as that write's completion.
     */
    RX_CQ_DATA("FI_RX_CQ_DATA", 56),
    /** A scatter-gather list must stay valid until its operation ends. */
    ASYNC_IOV("FI_ASYNC_IOV", 57),
    /** Messages need room in front for the provider's header. */
    MSG_PREFIX("FI_MSG_PREFIX", 58),
    /** Each operation needs a small scratch area. */
    CONTEXT("FI_CONTEXT", 59);

    private final String symbol;
    private final long bit;

    Mode(String symbol, int position) {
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
