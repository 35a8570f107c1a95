package org.fabric.api;

/** The layout of the bytes of an {@link Address}, as listed in fi_getinfo(3). */
public enum AddressFormat implements Symbolic {
    /** Any {@code struct sockaddr}. In hints, it matches each of the socket formats. */
    SOCKADDR("FI_SOCKADDR", 1),
    /** An IPv4 {@code struct sockaddr_in}. */
    SOCKADDR_IN("FI_SOCKADDR_IN", 2),
    /** An IPv6 {@code struct sockaddr_in6}. */
    SOCKADDR_IN6("FI_SOCKADDR_IN6", 3),
    /** An InfiniBand {@code struct sockaddr_ib}. */
    SOCKADDR_IB("FI_SOCKADDR_IB", 4),
    /** Text of the form {@code scheme://name}, ended by a zero byte. */
    STRING("FI_ADDR_STR", 9),
    /** The address of an InfiniBand datagram queue pair. */
    IB_UD("FI_ADDR_IB_UD", 11),
    /** The address of an EFA queue pair. */
    EFA("FI_ADDR_EFA", 12);

    private final String symbol;
    private final int code;

    AddressFormat(String symbol, int code) {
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
