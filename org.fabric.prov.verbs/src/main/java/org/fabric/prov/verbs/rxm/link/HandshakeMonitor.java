package org.fabric.prov.verbs.rxm.link;

import static java.util.Objects.requireNonNull;

import java.util.function.Supplier;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.prov.verbs.connect.Connection;
import org.fabric.prov.verbs.connect.HostProbe;
import org.fabric.util.endpoint.Failure;
import org.jspecify.annotations.Nullable;

/**
 * Watches the peer of one attempt whose request or acceptance is unanswered. The peer answers only when it polls, which
 * may take any time, and if its process ends, its kernel says so. That leaves a lost host, which this finds by probing.
 */
final class HandshakeMonitor {
    /** The rounds in {@code FI_CONNECT_TIMEOUT_MS}. One passes before a probe starts, and the probe has the rest. */
    static final int ROUNDS = 5;

    private final Supplier<HostProbe> prober;
    private @Nullable HostProbe probe;
    /** The attempt that it watches, or null while there is none. */
    private @Nullable Connection attempt;

    private int silentRounds;
    private boolean hostAnswered;

    HandshakeMonitor(Supplier<HostProbe> prober) {
        this.prober = prober;
    }

    void start(Connection newAttempt) {
        attempt = newAttempt;
        hostAnswered = false;
    }

    void stop() {
        attempt = null;
        closeProbe();
    }

    boolean isActive() {
        return attempt != null;
    }

    /** Returns whether the attempt has failed only because the kernel, after minutes, stopped waiting for a live peer. */
    boolean isWorthRepeating(Failure why) {
        return isActive() && hostAnswered && why.code() == ErrorCode.HOST_UNREACHABLE;
    }

    /** Starts a new probe if the last one was answered, and aborts the attempt if that has stayed unanswered too long. */
    void round() {
        if (probe == null || probe.isAnswered()) {
            hostAnswered |= probe != null;
            renewProbe();
        } else if (++silentRounds == ROUNDS - 1) {
            requireNonNull(attempt)
                    .abort(new Failure(ErrorCode.TIMED_OUT, "its host has not answered within FI_CONNECT_TIMEOUT_MS"));
        }
    }

    private void renewProbe() {
        closeProbe();
        try {
            probe = prober.get();
        } catch (FabricException shortage) {
            // A local shortage says nothing of the peer, and the next round tries again.
            probe = null;
        }
    }

    private void closeProbe() {
        silentRounds = 0;
        if (probe != null) {
            probe.close();
            probe = null;
        }
    }
}
