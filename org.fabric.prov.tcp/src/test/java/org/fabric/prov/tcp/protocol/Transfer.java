package org.fabric.prov.tcp.protocol;

import static org.assertj.core.api.Assertions.assertThat;

import org.fabric.api.Buffer;
import org.fabric.api.Completion;
import org.fabric.api.ErrorCode;

/** One operation of a test, and then its outcome. */
final class Transfer {
    /** The memory that it sends or fills. */
    final Buffer buffer;

    private boolean ended;
    private ErrorCode error;
    private String message = "";
    private long length;

    Transfer(Buffer buffer) {
        this.buffer = buffer;
    }

    void end(Completion completion) {
        assertThat(ended).as("whether it has ended before").isFalse();
        ended = true;
        error = completion.error();
        message = completion.errorMessage();
        length = completion.length();
    }

    boolean hasEnded() {
        return ended;
    }

    boolean hasSucceeded() {
        return ended && error == null;
    }

    void assertSucceeded() {
        assertThat(hasSucceeded()).as("success, and not '%s'", message).isTrue();
    }

    void assertFailed(ErrorCode code, String text) {
        assertThat(error).as("the code of '%s'", message).isEqualTo(code);
        assertThat(message).contains(text);
    }

    /** Returns whether it has filled its buffer with this text, and no more. */
    boolean holds(int number, int textLength) {
        return length == textLength && Side.mismatch(buffer, number, textLength) < 0;
    }

    /** Checks that it has filled its buffer with one of the {@link Side#text texts}. */
    void assertGot(int number, int expectedLength) {
        assertSucceeded();
        assertThat(length).isEqualTo(expectedLength);
        Side.assertText(buffer, number, expectedLength);
    }
}
