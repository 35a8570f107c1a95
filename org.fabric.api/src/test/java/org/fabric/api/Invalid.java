package org.fabric.api;

import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

final class Invalid {
    private Invalid() {}

    /** Asserts that the call is refused as an invalid argument, by a message that has all these parts. */
    static void assertInvalid(ThrowingCallable call, String... parts) {
        assertThatExceptionOfType(FabricException.class)
                .isThrownBy(call)
                .withMessageContainingAll(parts)
                .extracting(FabricException::code)
                .isEqualTo(ErrorCode.INVALID_ARGUMENT);
    }
}
