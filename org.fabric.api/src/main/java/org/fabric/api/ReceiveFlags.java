package org.fabric.api;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** An immutable set of {@link ReceiveFlag}s. Make it once, and keep it in a constant. */
public final class ReceiveFlags {
    /** No flag. */
    public static final ReceiveFlags NONE = of();

    /** Only {@link ReceiveFlag#MULTI_RECV}. */
    public static final ReceiveFlags MULTI_RECV = of(ReceiveFlag.MULTI_RECV);

    private final long bits;

    private ReceiveFlags(long bits) {
        this.bits = bits;
    }

    /** Returns the set of these flags. */
    public static ReceiveFlags of(ReceiveFlag... flags) {
        return new ReceiveFlags(Flag.toBits(Sets.copy(ReceiveFlag.class, List.of(flags))));
    }

    /** Returns whether the flag is in the set. */
    @SuppressWarnings("ReferenceEquality") // The JIT knows a constant's identity, but not its fields.
    public boolean has(ReceiveFlag flag) {
        return this != NONE && (bits & flag.bit()) != 0;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof ReceiveFlags that && bits == that.bits;
    }

    @Override
    public int hashCode() {
        return Long.hashCode(bits);
    }

    @Override
    public String toString() {
        return Symbols.format(Flag.fromBits(ReceiveFlag.class, bits));
    }
}
