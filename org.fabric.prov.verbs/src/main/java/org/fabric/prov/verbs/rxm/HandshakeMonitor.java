package org.fabric.prov.verbs.rxm;

import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.prov.verbs.device.HostProbe;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.progress.LivenessMonitor;
import org.jspecify.annotations.Nullable;

/**
 * Watches a link whose request or acceptance is unanswered. The peer answers only when it polls, which may take any
 * time. If its process ends, its kernel says so. That leaves a lost host, which the monitor finds by probing it.
 */
final class HandshakeMonitor {
    /** The rounds in {@code FI_CONNECT_TIMEOUT_MS}. One passes before a probe starts, and the probe has the rest. */
    static final int ROUNDS = 5;

    private final RxmLink link;
    private final LivenessMonitor.Entry entry;
    private @Nullable HostProbe probe;
    private int silentRounds;
    private boolean active;
    private boolean hostAnswered;

    HandshakeMonitor(RxmLink link) {
        this.link = link;
        entry = link.transport.handshakes.entry(() -> active, this::visit);
    }

    /** Takes over from the mesh's time limit, for one attempt. */
    void start() {
        active = true;
        hostAnswered = false;
        link.transport.mesh.reached(link);
        if (entry.watch()) {
            link.transport.host.engine().wakeWaiters();
        }
    }

    void stop() {
        active = false;
        closeProbe();
    }

    /** Returns whether an attempt has failed only because the kernel, after minutes, tired of waiting for a live peer. */
    boolean isWorthRepeating(Failure why) {
        return active && hostAnswered && why.code() == ErrorCode.HOST_UNREACHABLE;
    }

    private int visit() {
        if (probe == null || probe.isAnswered()) {
            hostAnswered |= probe != null;
            renewProbe();
        } else if (++silentRounds == ROUNDS - 1) {
            link.connection()
                    .abort(new Failure(ErrorCode.TIMED_OUT, "its host has not answered within FI_CONNECT_TIMEOUT_MS"));
        }
        return 0;
    }

    private void renewProbe() {
        closeProbe();
        try {
            probe = link.transport.adapter.probeHost(
                    link.transport.address(), link.source().address());
        } catch (FabricException shortage) {
            // That says nothing of the peer, and the next round tries again.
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
