package org.fabric.util.transfer;

import java.util.Locale;

/** A peer has broken the protocol. Its message completes the sentence "the peer sent ...". */
public final class Violation extends RuntimeException {
    private static final long serialVersionUID = 1;

    @SuppressWarnings("AnnotateFormatMethod")
    public Violation(String format, Object... arguments) {
        super(String.format(Locale.ROOT, format, arguments), null, false, false);
    }
}
