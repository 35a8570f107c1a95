package org.fabric.util.match;

import org.jspecify.annotations.Nullable;

/** The rule of fi_tagged(3) by which a receive accepts a message. */
public final class Tags {
    private Tags() {}

    /** Returns whether a receive's tag and ignore mask accept a message's tag. */
    public static boolean accepts(long tag, long ignore, long messageTag) {
        return ((messageTag ^ tag) & ~ignore) == 0;
    }

    /** Also compares the sources, by identity. A receive that wants no particular source accepts all. */
    public static boolean accepts(
            @Nullable Object wanted, long tag, long ignore, @Nullable Object source, long messageTag) {
        return accepts(tag, ignore, messageTag) && (wanted == null || wanted == source);
    }
}
