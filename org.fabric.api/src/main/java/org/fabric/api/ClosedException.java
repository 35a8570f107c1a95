package org.fabric.api;

/** A call on a closed object, or with a closed buffer. Its code is {@link ErrorCode#BAD_STATE}. */
public final class ClosedException extends FabricException {
    private static final long serialVersionUID = 1;

    /** Creates an exception whose message names the object and why it is closed. */
    public ClosedException(String message) {
        super(ErrorCode.BAD_STATE, message);
    }
}
