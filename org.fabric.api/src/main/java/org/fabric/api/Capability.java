package org.fabric.api;

/**
 * A feature of an endpoint, as listed in fi_getinfo(3). A constant exists for each of libfabric's; an {@link Info} says
 * which are offered.
 */
public enum Capability implements Flag {
    /** Untagged messages. */
    MSG("FI_MSG", 1, Category.PRIMARY),
    /** Reads and writes of a peer's registered memory. */
    RMA("FI_RMA", 2, Category.PRIMARY),
    /** Messages that are matched to receives by a 64-bit tag. */
    TAGGED("FI_TAGGED", 3, Category.PRIMARY),
    /** Atomic operations on a peer's registered memory. */
    ATOMIC("FI_ATOMIC", 4, Category.PRIMARY),
    /** Messages to a group of peers. */
    MULTICAST("FI_MULTICAST", 5, Category.PRIMARY),
    /** Collective operations. */
    COLLECTIVE("FI_COLLECTIVE", 6, Category.PRIMARY),
    /** Starts reads and fetching atomics. */
    READ("FI_READ", 8, Category.MODIFIER),
    /** Starts writes and plain atomics. */
    WRITE("FI_WRITE", 9, Category.MODIFIER),
    /** Receives messages. */
    RECV("FI_RECV", 10, Category.MODIFIER),
    /** Sends messages. */
    SEND("FI_SEND", 11, Category.MODIFIER),
    /** Serves the reads and fetching atomics of peers. */
    REMOTE_READ("FI_REMOTE_READ", 12, Category.MODIFIER),
    /** Serves the writes and atomics of peers. */
    REMOTE_WRITE("FI_REMOTE_WRITE", 13, Category.MODIFIER),
    /** One untagged receive can take many messages. */
    MULTI_RECV("FI_MULTI_RECV", 16, Category.SECONDARY),
    /** Operations that start when a counter reaches a value. */
    TRIGGER("FI_TRIGGER", 20, Category.SECONDARY),
    /** Operations that wait for all earlier ones to the same peer. */
    FENCE("FI_FENCE", 21, Category.SECONDARY),
    /** The application chooses the {@linkplain Peer#id() id} of each peer. */
    AV_USER_ID("FI_AV_USER_ID", 41, Category.PRIMARY),
    /** The provider can carry part of another provider's traffic, as in fi_peer(3). */
    PEER("FI_PEER", 43, Category.PRIMARY),
    /** Tagged receives can name their source. */
    TAGGED_DIRECTED_RECV("FI_TAGGED_DIRECTED_RECV", 45, Category.PRIMARY),
    /** One tagged receive can take many messages. */
    TAGGED_MULTI_RECV("FI_TAGGED_MULTI_RECV", 46, Category.SECONDARY),
    /** Transfers to and from {@linkplain Buffers#allocateDevice device memory}. Only hints that name it get it. */
    HMEM("FI_HMEM", 47, Category.PRIMARY),
    /** Every receive must name its source. */
    EXACT_DIRECTED_RECV("FI_EXACT_DIRECTED_RECV", 48, Category.PRIMARY),
    /** RMA is aware of persistent memory. */
    RMA_PMEM("FI_RMA_PMEM", 49, Category.SECONDARY),
    /** The address of a sender that was never inserted is reported. */
    SOURCE_ERR("FI_SOURCE_ERR", 50, Category.SECONDARY),
    /** Reaches endpoints on this host. */
    LOCAL_COMM("FI_LOCAL_COMM", 51, Category.SECONDARY),
    /** Reaches endpoints on other hosts. */
    REMOTE_COMM("FI_REMOTE_COMM", 52, Category.SECONDARY),
    /** Processes can share an address vector. */
    SHARED_AV("FI_SHARED_AV", 53, Category.SECONDARY),
    /** The target of RMA and atomics can count them. */
    RMA_EVENT("FI_RMA_EVENT", 56, Category.SECONDARY),
    /** Completions name the sender. */
    SOURCE("FI_SOURCE", 57, Category.SECONDARY),
    /** A sender can choose among the target's receive contexts. */
    NAMED_RX_CTX("FI_NAMED_RX_CTX", 58, Category.PRIMARY),
    /** Tagged and untagged receives can name their source. */
    DIRECTED_RECV("FI_DIRECTED_RECV", 59, Category.PRIMARY);

    private final String symbol;
    private final long bit;
    private final Category category;

    Capability(String symbol, int position, Category category) {
        this.symbol = symbol;
        this.bit = 1L << position;
        this.category = category;
    }

    @Override
    public String symbol() {
        return symbol;
    }

    @Override
    public long bit() {
        return bit;
    }

    /** Returns how matching treats this capability. */
    public Category category() {
        return category;
    }

    /** How matching treats a capability that the hints do not mention. */
    public enum Category {
        /** Left out of the result, unless the hints have no capabilities at all. */
        PRIMARY,
        /** Limits a primary capability to one direction. Where the hints name no direction for it, all apply. */
        MODIFIER,
        /** Kept in the result. */
        SECONDARY
    }
}
