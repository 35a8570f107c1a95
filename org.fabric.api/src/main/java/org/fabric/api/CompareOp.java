package org.fabric.api;

/** When a comparing atomic replaces a target element with its operand, as listed in fi_atomic(3). */
public enum CompareOp implements Symbolic {
    /** If {@code compare == target}. */
    SWAP_IF_EQUAL("FI_CSWAP", 12),
    /** If {@code compare != target}. */
    SWAP_IF_NOT_EQUAL("FI_CSWAP_NE", 13),
    /** If {@code compare <= target}. */
    SWAP_IF_LESS_OR_EQUAL("FI_CSWAP_LE", 14),
    /** If {@code compare < target}. */
    SWAP_IF_LESS("FI_CSWAP_LT", 15),
    /** If {@code compare >= target}. */
    SWAP_IF_GREATER_OR_EQUAL("FI_CSWAP_GE", 16),
    /** If {@code compare > target}. */
    SWAP_IF_GREATER("FI_CSWAP_GT", 17),
    /** Always, but only in the bits that are set in {@code compare}; integers only. */
    MASKED_SWAP("FI_MSWAP", 18);

    private final String symbol;
    private final int code;

    CompareOp(String symbol, int code) {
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
