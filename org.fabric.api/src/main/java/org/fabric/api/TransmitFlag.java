package org.fabric.api;

/** An option of one send, write, read or atomic; see {@link TransmitFlags}. */
public enum TransmitFlag implements Flag {
    /** Carries the call's {@code data} to the peer's completion. For sends and writes only. */
    REMOTE_DATA("FI_REMOTE_CQ_DATA", 17),
    /** Another operation follows at once, so the provider may hold this one until then, or until the next poll. */
    MORE("FI_MORE", 18),
    /**
     * Reports success even on an endpoint with {@linkplain EndpointOptions#selectiveCompletion() selective completion}.
     */
    COMPLETION("FI_COMPLETION", 24),
    /** The source buffer is free again when the call returns. At most {@link Info#injectSize()} bytes. */
    INJECT("FI_INJECT", 25),
    /** Success promises only that the source buffer may be used again. */
    INJECT_COMPLETE("FI_INJECT_COMPLETE", 26),
    /**
     * Success promises that the data no longer depends on this endpoint or its process: it is on the peer's side, and a
     * peer that lives on can receive it. A datagram has merely left. This is the default.
     */
    TRANSMIT_COMPLETE("FI_TRANSMIT_COMPLETE", 27),
    /**
     * Success promises that the peer's endpoint has processed the operation: a message is in its receive buffer or
     * waits there for one, and a write or atomic is visible in the region. Where {@link Info#errorsBreakConnection()},
     * the peer's device has the message, and the peer's next poll ends its receive. Reads and fetches always complete
     * so.
     */
    DELIVERY_COMPLETE("FI_DELIVERY_COMPLETE", 28);

    private final String symbol;
    private final long bit;

    TransmitFlag(String symbol, int position) {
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
