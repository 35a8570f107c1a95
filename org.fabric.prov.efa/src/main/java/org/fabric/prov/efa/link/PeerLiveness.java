package org.fabric.prov.efa.link;

import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.fabric.api.ErrorCode;
import org.fabric.prov.efa.device.Adapter;
import org.fabric.prov.efa.device.DeviceError;
import org.fabric.prov.efa.peer.RemoteEndpoint;
import org.fabric.prov.efa.protocol.Session;
import org.fabric.prov.efa.send.PeerSender;
import org.fabric.prov.efa.wire.RawAddress;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Source;
import org.fabric.util.progress.Clock;
import org.fabric.util.progress.LivenessMonitor;
import org.jspecify.annotations.Nullable;

/**
 * Finds out whether one peer is still there. While something waits for the peer, it is visited once a round. If it has
 * been silent, its device is probed; and if even that stays silent until the deadline, the peer is given up.
 *
 * <p>It counts rounds and not time, so that a pause of this process is not held against the peer.
 */
public final class PeerLiveness {
    private final Factory deadline;
    private final RemoteEndpoint peer;
    private final PeerSender sender;
    private final Session session;
    private final Consumer<Failure> onTimeout;
    private final LivenessMonitor.Entry entry;
    private long silentRounds;
    private boolean heardSinceSweep;

    /** Whether the peer is to be probed although nothing waits for it. */
    private boolean doubted;

    private boolean vanished;

    /** The rounds and the deadline that all the peers of one endpoint share. */
    public static final class Factory {
        private static final long MAX_ROUND_NANOS = 200_000_000;
        private static final int MIN_ROUNDS = 4;

        private final long deadlineNanos;
        private final Adapter adapter;
        private final RawAddress local;
        private final LivenessMonitor monitor;
        private final long maxSilentRounds;

        public Factory(Clock clock, long deadlineNanos, Adapter adapter, RawAddress local) {
            this.deadlineNanos = deadlineNanos;
            this.adapter = adapter;
            this.local = local;
            long roundNanos = Math.min(MAX_ROUND_NANOS, deadlineNanos / MIN_ROUNDS);
            monitor = new LivenessMonitor(clock, roundNanos);
            maxSilentRounds = (deadlineNanos + roundNanos - 1) / roundNanos;
        }

        /** Returns what makes the rounds, which the transport must tick. */
        public LivenessMonitor monitor() {
            return monitor;
        }

        PeerLiveness open(RemoteEndpoint peer, PeerSender sender, Session session, Consumer<Failure> onTimeout) {
            return new PeerLiveness(this, peer, sender, session, onTimeout);
        }

        private Failure timeoutOf(Source peer) {
            String cure = adapter.isPortDown()
                    ? "the port of " + adapter.info().name() + " is down"
                    : "raise FI_EFA_PEER_TIMEOUT_MS if it may be silent for longer";
            return new Failure(
                    ErrorCode.PEER_GONE,
                    "peer gone: the device of " + peer + " has not answered " + local.toAddress() + " for "
                            + TimeUnit.NANOSECONDS.toMillis(deadlineNanos) + " ms; " + cure);
        }
    }

    private PeerLiveness(
            Factory deadline, RemoteEndpoint peer, PeerSender sender, Session session, Consumer<Failure> onTimeout) {
        this.deadline = deadline;
        this.peer = peer;
        this.sender = sender;
        this.session = session;
        this.onTimeout = onTimeout;
        entry = deadline.monitor.entry(this::isNeeded, this::visit);
    }

    /** Notes a sign of life. */
    void heard() {
        silentRounds = 0;
        heardSinceSweep = true;
        doubted = false;
        vanished = false;
    }

    /** Notes how a work request ended. "Not ready" is a sign of life too: the process is there, but busy or paused. */
    void deviceReported(@Nullable DeviceError error) {
        if (error == null || !error.isPeerGone()) {
            heard();
        } else {
            vanished = error.isHostGone();
        }
    }

    /** Returns whether not even the peer's device answers. */
    boolean hasVanished() {
        return vanished;
    }

    /** Returns whether the peer has been silent since the last call. */
    boolean hasBeenQuiet() {
        boolean quiet = !heardSinceSweep;
        heardSinceSweep = false;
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
        if (!peer.hasFailed() && !sender.hasPackets()) {
            sender.probe();
        }
    }

    private boolean isNeeded() {
        return !peer.hasFailed() && (doubted || peer.source().isAwaited() || !sender.isEmpty() || session.awaitsPeer());
    }

    /** Returns 1 if it has given the peer up. A round in which the peer could not be asked does not count. */
    private int visit() {
        if (sender.isShutOut()) {
            return 0;
        }
        if (!peer.hasDestination() && peer.tryOpenDestination()) {
            session.resume();
        }
        long rounds = silentRounds++;
        if (rounds > deadline.maxSilentRounds) {
            vanished = true;
            onTimeout.accept(deadline.timeoutOf(peer.source()));
            return 1;
        }
        if (rounds > 0) {
            sender.stall();
        }
        if (!session.signalReading() && rounds > 0) {
            probe();
        }
        return 0;
    }
}
