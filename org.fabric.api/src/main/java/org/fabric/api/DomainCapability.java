package org.fabric.api;

/** A feature of a whole domain, as listed in fi_domain(3). Each is also a {@link Capability} of the entry. */
public enum DomainCapability implements Flag {
    /** Address vectors take ids that the application chooses. */
    AV_USER_ID("FI_AV_USER_ID", 41),
    /** The domain can work for another provider's endpoint. */
    PEER("FI_PEER", 43),
    /** Reaches endpoints on this host. */
    LOCAL_COMM("FI_LOCAL_COMM", 51),
    /** Reaches endpoints on other hosts. */
    REMOTE_COMM("FI_REMOTE_COMM", 52),
    /** Processes can share an address vector. */
    SHARED_AV("FI_SHARED_AV", 53),
    /** Regions can be limited to authorization keys. */
    DIRECTED_RECV("FI_DIRECTED_RECV", 59);

    private final String symbol;
    private final long bit;

    DomainCapability(String symbol, int position) {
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

    /** Returns the capability that an entry with this domain capability must have too. */
    public Capability capability() {
        return Capability.valueOf(name());
    }
}
