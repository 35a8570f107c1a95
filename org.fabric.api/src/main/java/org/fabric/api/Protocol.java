package org.fabric.api;

/** What an endpoint speaks on the wire, as listed in fi_endpoint(3). */
public enum Protocol implements Symbolic {
    /** A protocol for which libfabric has no number. */
    UNSPECIFIED("FI_PROTO_UNSPEC", 0),
    /** InfiniBand reliable connections, set up by rdma_cm. */
    RDMA_CM_IB_RC("FI_PROTO_RDMA_CM_IB_RC", 1),
    /** RDMA over TCP. */
    IWARP("FI_PROTO_IWARP", 2),
    /** InfiniBand datagrams. */
    IB_UD("FI_PROTO_IB_UD", 3),
    /** Plain UDP. */
    UDP("FI_PROTO_UDP", 5),
    /** Connected endpoints over TCP. */
    SOCK_TCP("FI_PROTO_SOCK_TCP", 6),
    /** Unconnected endpoints made from connections. */
    RXM("FI_PROTO_RXM", 11),
    /** Shared memory. The layout is this project's own, and not that of the C provider. */
    SHM("FI_PROTO_SHM", 16),
    /** The RDM protocol of EFA. */
    EFA("FI_PROTO_EFA", 20),
    /** Unconnected endpoints over TCP. */
    XNET("FI_PROTO_XNET", 25);

    private final String symbol;
    private final int code;

    Protocol(String symbol, int code) {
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
