package org.fabric.itest.conformance;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;

import org.fabric.api.ClosedException;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.junit.jupiter.api.function.Executable;

/** Checks of calls that must throw. */
final class Refusals {
    private Refusals() {}

    /** For a misuse whose code the API leaves open. */
    static FabricException assertRefused(Executable call) {
        FabricException refusal = assertThrows(FabricException.class, call);
        assertFalse(refusal.getMessage().isBlank(), "a refusal gives its cause");
        return refusal;
    }

    static FabricException assertRefused(ErrorCode code, Executable call) {
        FabricException refusal = assertRefused(call);
        assertEquals(code, refusal.code(), refusal.getMessage());
        return refusal;
    }

    static void assertClosed(Executable call) {
        assertInstanceOf(ClosedException.class, assertRefused(call));
    }
}
