package org.fabric.prov.efa;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import org.fabric.api.Buffer;
import org.fabric.api.Completion;
import org.fabric.api.ErrorCode;

/** An operation that a test has started, and how it has ended. */
final class Outcome {
    /** The operation's own memory. */
    final Buffer buffer;

    private final String description;
    private boolean ended;
    private ErrorCode error;
    private String message;
    private long length;
    private long tag;

    Outcome(String description, Buffer buffer) {
        this.description = description;
        this.buffer = buffer;
    }

    void end(Completion completion) {
        assertThat(ended).as("%s has ended before", this).isFalse();
        ended = true;
        error = completion.error();
        message = completion.errorMessage();
        length = completion.length();
        tag = completion.tag();
    }

    boolean hasEnded() {
        return ended;
    }

    boolean hasSucceeded() {
        return ended && error == null;
    }

    long tag() {
        return tag;
    }

    /** Returns as much of its memory as its completion reported. */
    byte[] bytes() {
        byte[] bytes = new byte[(int) length];
        buffer.get(0, bytes);
        return bytes;
    }

    void succeeded() {
        assertThat(hasSucceeded()).as("%s has succeeded: %s", this, message).isTrue();
    }

    void delivered(byte[] expected) {
        succeeded();
        assertThat(Arrays.mismatch(bytes(), expected))
                .as("the first wrong byte of %s", this)
                .isEqualTo(-1);
    }

    void failed(ErrorCode code, String words) {
        assertThat(error).as("the error of %s: %s", this, message).isEqualTo(code);
        assertThat(message).contains(words);
    }

    @Override
    public String toString() {
        return description;
    }
}
