package org.fabric.prov.shm.ring;

import org.fabric.api.ErrorCode;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Source;
import org.fabric.util.transfer.Violation;

/** Makes the {@link Violation} for something in shared memory that an honest peer cannot have written. */
public final class Violations {
    private Violations() {}

    public static Violation of(String what, long value) {
        return new Violation("%s (%d)", what, value);
    }

    public static void unless(boolean valid, String what, long value) {
        if (!valid) {
            throw of(what, value);
        }
    }

    /** Returns the failure of the peer that has committed it. No other peer is affected. */
    public static Failure by(Source peer, Violation violation) {
        return new Failure(
                ErrorCode.PROTOCOL_ERROR,
                peer + " broke the shm protocol with " + violation.getMessage() + ", and is cut off");
    }
}
