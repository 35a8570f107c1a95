package org.fabric.api;

/**
 * A promise about the order in which a peer processes the operations that one endpoint starts, as listed in
 * fi_endpoint(3). Sends are ordered in how they match receives. Completions may appear in any order.
 */
public enum Ordering implements Flag {
    /** A read does not overtake an earlier read. */
    READ_AFTER_READ("FI_ORDER_RAR", 0),
    /** A read does not overtake an earlier write. */
    READ_AFTER_WRITE("FI_ORDER_RAW", 1),
    /** A read does not overtake an earlier send. */
    READ_AFTER_SEND("FI_ORDER_RAS", 2),
    /** A write does not overtake an earlier read. */
    WRITE_AFTER_READ("FI_ORDER_WAR", 3),
    /** A write does not overtake an earlier write. */
    WRITE_AFTER_WRITE("FI_ORDER_WAW", 4),
    /** A write does not overtake an earlier send. */
    WRITE_AFTER_SEND("FI_ORDER_WAS", 5),
    /** A send does not overtake an earlier read. */
    SEND_AFTER_READ("FI_ORDER_SAR", 6),
    /** A send does not overtake an earlier write. */
    SEND_AFTER_WRITE("FI_ORDER_SAW", 7),
    /** A send does not overtake an earlier send. */
    SEND_AFTER_SEND("FI_ORDER_SAS", 8),
    /** Among RMA operations, a read does not overtake an earlier read. */
    RMA_READ_AFTER_READ("FI_ORDER_RMA_RAR", 32),
    /** Among RMA operations, a read does not overtake an earlier write. */
    RMA_READ_AFTER_WRITE("FI_ORDER_RMA_RAW", 33),
    /** Among RMA operations, a write does not overtake an earlier read. */
    RMA_WRITE_AFTER_READ("FI_ORDER_RMA_WAR", 34),
    /** Among RMA operations, a write does not overtake an earlier write. */
    RMA_WRITE_AFTER_WRITE("FI_ORDER_RMA_WAW", 35),
    /** Among atomics, a read does not overtake an earlier read. */
    ATOMIC_READ_AFTER_READ("FI_ORDER_ATOMIC_RAR", 36),
    /** Among atomics, a read does not overtake an earlier write. */
    ATOMIC_READ_AFTER_WRITE("FI_ORDER_ATOMIC_RAW", 37),
    /** Among atomics, a write does not overtake an earlier read. */
    ATOMIC_WRITE_AFTER_READ("FI_ORDER_ATOMIC_WAR", 38),
    /** Among atomics, a write does not overtake an earlier write. */
    ATOMIC_WRITE_AFTER_WRITE("FI_ORDER_ATOMIC_WAW", 39);

    private final String symbol;
    private final long bit;

    Ordering(String symbol, int position) {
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
