package org.fabric.prov.shm.ring;

import org.fabric.api.ErrorCode;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Source;

/** Something in shared memory that an honest peer cannot have written. It fails that peer alone. */
public final class Violation extends RuntimeException {
    private static final long serialVersionUID = 1;

    public Violation(String what, long value) {
        super(what + " (" + value + ")", null, false, false);
    }

    /** The JIT compiler does not inline the methods of an exception, so the hottest checks throw for themselves. */
    public static void unless(boolean valid, String what, long value) {
        if (!valid) {
            throw new Violation(what, value);
        }
    }

    public Failure by(Source peer) {
        return new Failure(
                ErrorCode.PROTOCOL_ERROR, peer + " broke the shm protocol with " + getMessage() + ", and is cut off");
    }
}
