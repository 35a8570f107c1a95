package org.fabric.api;

import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** A set-up fault or a misuse. The message gives the cause, and is fit to show to a user as it is. */
public class FabricException extends RuntimeException {
    private static final long serialVersionUID = 1;

    private final ErrorCode code;

    /** Creates an exception with no underlying cause. */
    public FabricException(ErrorCode code, String message) {
        this(code, message, null);
    }

    /** Creates an exception that another one led to. */
    public FabricException(ErrorCode code, String message, @Nullable Throwable cause) {
        super(message, cause);
        this.code = code;
    }

    /** Returns an {@link ErrorCode#INVALID_ARGUMENT} whose message is formatted in the root locale. */
    @SuppressWarnings("AnnotateFormatMethod") // The API depends on no annotation library of a checker.
    public static FabricException invalid(String format, Object... arguments) {
        return new FabricException(ErrorCode.INVALID_ARGUMENT, String.format(Locale.ROOT, format, arguments));
    }

    /** Returns libfabric's code for the fault. */
    public ErrorCode code() {
        return code;
    }

    @Override
    public String getMessage() {
        return String.valueOf(super.getMessage());
    }
}
