package org.fabric.api;

/** The kind of service that an endpoint gives, as listed in fi_endpoint(3). */
public enum EndpointType implements Symbolic {
    /** Reliable, and connected to one peer. */
    MSG("FI_EP_MSG", 1),
    /** Unreliable and unconnected. */
    DGRAM("FI_EP_DGRAM", 2),
    /** Reliable and unconnected. */
    RDM("FI_EP_RDM", 3);

    private final String symbol;
    private final int code;

    EndpointType(String symbol, int code) {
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
