package org.fabric.api;

/** The type of the elements of an atomic operation, as listed in fi_atomic(3). Elements are little-endian. */
public enum Datatype implements Symbolic {
    /** A signed 8-bit integer. */
    INT8("FI_INT8", 0, 1),
    /** An unsigned 8-bit integer. */
    UINT8("FI_UINT8", 1, 1),
    /** A signed 16-bit integer. */
    INT16("FI_INT16", 2, 2),
    /** An unsigned 16-bit integer. */
    UINT16("FI_UINT16", 3, 2),
    /** A signed 32-bit integer. */
    INT32("FI_INT32", 4, 4),
    /** An unsigned 32-bit integer. */
    UINT32("FI_UINT32", 5, 4),
    /** A signed 64-bit integer. */
    INT64("FI_INT64", 6, 8),
    /** An unsigned 64-bit integer. */
    UINT64("FI_UINT64", 7, 8),
    /** An IEEE 754 number of 32 bits. */
    FLOAT("FI_FLOAT", 8, 4),
    /** An IEEE 754 number of 64 bits. */
    DOUBLE("FI_DOUBLE", 9, 8);

    private final String symbol;
    private final int code;
    private final int size;

    Datatype(String symbol, int code, int size) {
        this.symbol = symbol;
        this.code = code;
        this.size = size;
    }

    @Override
    public String symbol() {
        return symbol;
    }

    /** Returns libfabric's number for this constant. */
    public int code() {
        return code;
    }

    /** Returns the bytes in one element, which is also the alignment that a target needs. */
    public int size() {
        return size;
    }
}
