package org.fabric.api;

/** A demand that a provider makes about memory registration, as listed in fi_mr(3). */
public enum RegistrationMode implements Flag {
    /** Local buffers are registered too; the library does this when needed. */
    LOCAL("FI_MR_LOCAL", 2),
    /** Keys are longer than 64 bits. */
    RAW("FI_MR_RAW", 3),
    /** A region is addressed from its virtual address, which {@link RemoteRegion} carries. */
    VIRTUAL_ADDRESS("FI_MR_VIRT_ADDR", 4),
    /** A region is backed by pages, as every {@link Buffer} is. */
    ALLOCATED("FI_MR_ALLOCATED", 5),
    /** The provider chooses the key, which {@link RemoteRegion} carries. */
    PROVIDER_KEY("FI_MR_PROV_KEY", 6),
    /** The provider must be told when the pages of a region change. */
    MMU_NOTIFY("FI_MR_MMU_NOTIFY", 7),
    /** A region that is counted must say so when it is registered. */
    RMA_EVENT("FI_MR_RMA_EVENT", 8),
    /** A region belongs to one endpoint. */
    ENDPOINT("FI_MR_ENDPOINT", 9),
    /** Device memory must be registered. */
    HMEM("FI_MR_HMEM", 10),
    /** Buffers of collective operations must be registered. */
    COLLECTIVE("FI_MR_COLLECTIVE", 11);

    private final String symbol;
    private final long bit;

    RegistrationMode(String symbol, int position) {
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
