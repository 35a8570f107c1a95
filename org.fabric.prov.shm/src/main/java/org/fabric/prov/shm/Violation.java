package org.fabric.prov.shm;

import org.fabric.api.ErrorCode;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Source;

/** Something in shared memory that an honest peer cannot have written. It fails that peer alone. */
final class Violation extends RuntimeException {
    private static final long serialVersionUID = 1;

    Violation(String what, long value) {
        super(what + " (" + value + ")", null, false, false);
    }

    /** The JIT compiler does not inline the methods of an exception, so the hottest checks throw for themselves. */
    static void unless(boolean valid, String what, long value) {
        if (!valid) {
            throw new Violation(what, value);
        }
    }

    Failure by(Source peer) {
        return new Failure(
                ErrorCode.PROTOCOL_ERROR, peer + " broke the shm protocol with " + getMessage() + ", and is cut off");
    }
}
