package org.fabric.api;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** An immutable set of {@link TransmitFlag}s. Make it once, and keep it in a constant. */
public final class TransmitFlags {
    /** No flag: the operation ends at {@link TransmitFlag#TRANSMIT_COMPLETE}. */
    public static final TransmitFlags NONE = of();

    /** Only {@link TransmitFlag#REMOTE_DATA}. */
    public static final TransmitFlags REMOTE_DATA = of(TransmitFlag.REMOTE_DATA);

    /** Only {@link TransmitFlag#DELIVERY_COMPLETE}. */
    public static final TransmitFlags DELIVERY_COMPLETE = of(TransmitFlag.DELIVERY_COMPLETE);

    private final long bits;

    private TransmitFlags(long bits) {
        this.bits = bits;
    }

    /** Returns the set of these flags. Of several completion levels, the strongest applies. */
    public static TransmitFlags of(TransmitFlag... flags) {
        return new TransmitFlags(Flag.toBits(Sets.copy(TransmitFlag.class, List.of(flags))));
    }

    /** Returns whether the flag is in the set. */
    @SuppressWarnings("ReferenceEquality") // The JIT knows a constant's identity, but not its fields.
    public boolean has(TransmitFlag flag) {
        return this != NONE && (bits & flag.bit()) != 0;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof TransmitFlags that && bits == that.bits;
    }

    @Override
    public int hashCode() {
        return Long.hashCode(bits);
    }

    @Override
    public String toString() {
        return Symbols.format(Flag.fromBits(TransmitFlag.class, bits));
    }
}
