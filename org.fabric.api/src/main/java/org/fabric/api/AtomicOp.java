package org.fabric.api;

/**
 * What an atomic operation makes of each target element, given its operand, as listed in fi_atomic(3). Integers wrap
 * around. Logical operations take zero as false, and give 0 or 1.
 */
public enum AtomicOp implements Symbolic {
    /** The operand, if it is less than the target. */
    MIN("FI_MIN", 0),
    /** The operand, if it is greater than the target. */
    MAX("FI_MAX", 1),
    /** {@code target + operand}. */
    SUM("FI_SUM", 2),
    /** {@code target * operand}. */
    PRODUCT("FI_PROD", 3),
    /** {@code target || operand}. */
    LOGICAL_OR("FI_LOR", 4),
    /** {@code target && operand}. */
    LOGICAL_AND("FI_LAND", 5),
    /** {@code target | operand}; integers only. */
    BITWISE_OR("FI_BOR", 6),
    /** {@code target & operand}; integers only. */
    BITWISE_AND("FI_BAND", 7),
    /** True if exactly one of the two is. */
    LOGICAL_XOR("FI_LXOR", 8),
    /** {@code target ^ operand}; integers only. */
    BITWISE_XOR("FI_BXOR", 9),
    /** The target, unchanged. Only for a fetch; the operand's bytes are ignored. */
    READ("FI_ATOMIC_READ", 10),
    /** The operand. */
    WRITE("FI_ATOMIC_WRITE", 11);

    private final String symbol;
    private final int code;

    AtomicOp(String symbol, int code) {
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
