package org.fabric.util.transfer;

import java.util.List;
import org.fabric.util.endpoint.Denial;
import org.jspecify.annotations.Nullable;

/** Why a transfer ends, as a number on the wire: 0 where a transfer was given up, and from 1 a target's denials. */
public final class Reasons {
    private static final List<Denial> DENIALS =
            List.of(Denial.NO_CAPABILITY, Denial.UNKNOWN_KEY, Denial.OUT_OF_RANGE, Denial.NO_RIGHT, Denial.MISALIGNED);

    private Reasons() {}

    public static int of(@Nullable Denial denial) {
        return denial == null ? 0 : DENIALS.indexOf(denial) + 1;
    }

    /** Returns the denial, or null for 0 and for reasons that later versions add. */
    public static @Nullable Denial denial(int reason) {
        return reason > 0 && reason <= DENIALS.size() ? DENIALS.get(reason - 1) : null;
    }
}
