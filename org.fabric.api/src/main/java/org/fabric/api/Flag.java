package org.fabric.api;

import java.util.EnumSet;
import java.util.Set;
import org.osgi.annotation.versioning.ProviderType;

/** A member of a typed set. Each kind of set is its own enum, so a member cannot end up in a set of another kind. */
@ProviderType
public interface Flag extends Symbolic {
    /** Returns the one bit that stands for this constant in libfabric. */
    long bit();

    /** Returns libfabric's mask for a set. */
    static <F extends Enum<F> & Flag> long toBits(Set<F> flags) {
        return flags.stream().mapToLong(flag -> flag.bit()).reduce(0, (a, b) -> a | b);
    }

    /**
     * Returns the set for one of libfabric's masks.
     *
     * @throws FabricException if the mask has a bit that {@code type} lacks
     */
    static <F extends Enum<F> & Flag> Set<F> fromBits(Class<F> type, long bits) {
        Set<F> flags = EnumSet.allOf(type);
        flags.removeIf(flag -> (bits & flag.bit()) == 0);
        long unknown = bits & ~toBits(flags);
        if (unknown != 0) {
            throw FabricException.invalid("bits 0x%x of 0x%x are not %s", unknown, bits, Symbols.noun(type));
        }
        return flags;
    }
}
