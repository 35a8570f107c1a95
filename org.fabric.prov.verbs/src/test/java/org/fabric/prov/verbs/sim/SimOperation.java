package org.fabric.prov.verbs.sim;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.fabric.api.Completion;
import org.fabric.api.ErrorCode;

/** An operation that a test has started, and how it has ended. */
public final class SimOperation {
    private final String name;
    private final SimNetwork network;
    private boolean ended;
    private ErrorCode error;
    private String message;
    private long length;
    private long data;

    SimOperation(String name, SimNetwork network) {
        this.name = name;
        this.network = network;
    }

    void end(Completion completion) {
        assertThat(ended).as("%s has ended before", this).isFalse();
        ended = true;
        error = completion.error();
        message = completion.errorMessage();
        length = completion.length();
        data = completion.data();
    }

    public boolean hasEnded() {
        return ended;
    }

    public boolean hasSucceeded() {
        return ended && error == null;
    }

    public ErrorCode error() {
        return error;
    }

    public long length() {
        return length;
    }

    public long data() {
        return data;
    }

    /** Runs the network until it has ended, which must be in success. */
    public SimOperation succeeds() {
        network.runUntil(this::hasEnded);
        assertThat(error).as("the error of %s", this).isNull();
        return this;
    }

    /** Runs the network until it has ended, which must be with this error. Returns the time that it took. */
    public Duration fails(ErrorCode expected, String text) {
        Duration time = network.runUntil(this::hasEnded);
        assertThat(error).as("the error of %s", this).isEqualTo(expected);
        assertThat(message).contains(text);
        return time;
    }

    @Override
    public String toString() {
        return name + (error == null ? "" : " (" + error + ": " + message + ")");
    }
}
