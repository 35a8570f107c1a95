package org.fabric.prov.efa.rdm;

import java.util.concurrent.TimeUnit;
import org.fabric.api.ErrorCode;
import org.fabric.prov.efa.device.DeviceError;
import org.fabric.prov.efa.wire.PacketType;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.progress.LivenessMonitor;

/** Finds out whether one peer is still there: it probes the peer's device while that is silent, up to a deadline. */
final class Liveness {
    private final RdmTransport transport;
    private final Link link;
    private final LivenessMonitor.Entry entry;
    private long silentRounds;
    private boolean heardLately;

    /** Whether the peer is to be probed although nothing waits for it. */
    private boolean doubted;

    private boolean vanished;

    Liveness(RdmTransport transport, Link link) {
        this.transport = transport;
        this.link = link;
        entry = transport.monitor.entry(() -> !link.hasFailed() && (doubted || link.isNeeded()), this::visit);
    }

    /** Notes a sign of life. A device that says "not ready" is one: its process is there, and only busy or paused. */
    void heard() {
        silentRounds = 0;
        heardLately = true;
        doubted = false;
        vanished = false;
    }

    void unanswered(DeviceError error) {
        vanished = error.isHostGone();
    }

    /** Returns whether not even the peer's device answers. */
    boolean hasVanished() {
        return vanished;
    }

    /** Returns whether the peer has been silent since the last call. */
    boolean hasBeenQuiet() {
        boolean quiet = !heardLately;
        heardLately = false;
        return quiet;
    }

    /** Watches the peer for as long as something waits for it. */
    void watch() {
        if (entry.watch()) {
            silentRounds = 0;
        }
    }

    /** Watches the peer until it answers, so that what is kept for it can go if it does not. */
    void doubt() {
        doubted = true;
        watch();
    }

    /** Makes the peer's device answer, unless it has a packet to answer already. An RDMA may take too long for that. */
    void probe() {
        if (!link.hasFailed() && !link.outbox.hasPackets()) {
            transport.count(Statistic.PROBES);
            // A write to nowhere is how libfabric provokes a handshake too.
            link.outbox.probe(link.outbox.header(PacketType.EAGER_RTW));
        }
    }

    /**
     * Counts rounds and not time, so a pause of this process is not held against the peer; nor is a round in which it
     * could not be asked.
     */
    private int visit() {
        if (link.outbox.isShutOut()) {
            return 0;
        }
        if (!link.hasDestination() && link.openDestination()) {
            link.pump();
        }
        long rounds = silentRounds++;
        if (rounds > transport.maxSilentRounds) {
            timeOut();
            return 1;
        }
        if (rounds > 0) {
            link.outbox.stall();
        }
        if (link.isExtended()
                && !link.outbox.hasPackets()
                && link.transfers.anyMatch(transfer -> transfer instanceof Fetch)) {
            link.outbox.probe(link.credits.lastReport());
        } else if (rounds > 0) {
            probe();
        }
        return 0;
    }

    private void timeOut() {
        vanished = true;
        String cure = transport.adapter.isPortDown()
                ? "the port of " + transport.adapter.info().name() + " is down"
                : "raise FI_EFA_PEER_TIMEOUT_MS if it may be silent for longer";
        link.fail(
                new Failure(
                        ErrorCode.PEER_GONE,
                        "peer gone: the device of " + link.source + " has not answered " + transport.address() + " for "
                                + TimeUnit.NANOSECONDS.toMillis(transport.settings.deadlineNanos()) + " ms; " + cure),
                false);
    }
}
