package org.fabric.util.endpoint;

import java.util.Locale;
import org.fabric.api.ErrorCode;

/** Why a target refuses an access to a region. */
public enum Denial implements Admission {
    NO_CAPABILITY(ErrorCode.NOT_SUPPORTED, "its endpoint lacks the capability to serve it"),
    UNKNOWN_KEY(ErrorCode.KEY_REJECTED, "no open region has that key"),
    OUT_OF_RANGE(
            ErrorCode.ACCESS_DENIED,
            "the range is outside the region, or its memory is out of reach, as in a truncated file or on a device that has failed"),
    NO_RIGHT(
            ErrorCode.ACCESS_DENIED, "the region was registered without the right (FI_REMOTE_READ or FI_REMOTE_WRITE)"),
    MISALIGNED(
            ErrorCode.INVALID_ARGUMENT,
            "the target is misaligned: its address must be a multiple of the element's size");

    private final ErrorCode code;
    private final String reason;

    Denial(ErrorCode code, String reason) {
        this.code = code;
        this.reason = reason;
    }

    /** Returns what to tell the initiator of an access whose region was closed, or whose memory has failed. */
    public static Denial after(Failure why) {
        return why.code() == ErrorCode.CANCELED ? UNKNOWN_KEY : OUT_OF_RANGE;
    }

    /** Returns the failure of the initiator's operation. */
    public Failure failureOf(Operation operation) {
        return new Failure(
                code,
                String.format(
                        Locale.ROOT,
                        "%s refused the %s of %d bytes at address %d with key 0x%x: %s",
                        operation.peer(),
                        operation.kind().name().toLowerCase(Locale.ROOT),
                        operation.length(),
                        operation.remoteAddress(),
                        operation.key(),
                        reason));
    }
}
