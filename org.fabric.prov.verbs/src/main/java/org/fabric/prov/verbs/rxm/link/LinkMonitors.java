package org.fabric.prov.verbs.rxm.link;

import java.util.function.BooleanSupplier;
import org.fabric.util.progress.Engine;
import org.fabric.util.progress.LivenessMonitor;

/**
 * Times the probes by which an endpoint finds lost hosts. A process that dies is reported by its kernel, but a host that
 * is lost is reported by nobody.
 */
public final class LinkMonitors {
    private final Engine engine;
    private final long probeNanos;
    private final Runnable probeAll;
    /** Visits the connected peers that something waits for. */
    private final LivenessMonitor peers;
    /** Visits the peers whose handshakes are unanswered. */
    private final LivenessMonitor handshakes;

    private long allProbedNanos;

    /**
     * Creates the monitors of one endpoint.
     *
     * @param probeNanos how often an awaited peer is probed, or 0 for never
     * @param probeAll probes every connected peer
     */
    public LinkMonitors(Engine engine, long probeNanos, Runnable probeAll) {
        this.engine = engine;
        this.probeNanos = probeNanos;
        this.probeAll = probeAll;
        peers = new LivenessMonitor(engine.clock(), probeNanos);
        handshakes = new LivenessMonitor(engine.clock(), engine.settings().connectNanos() / HandshakeMonitor.ROUNDS);
        allProbedNanos = engine.clock().nanoTime();
    }

    public void tick(long nanoTime) {
        peers.tick(nanoTime);
        handshakes.tick(nanoTime);
    }

    public long nanosLeft(long nanoTime) {
        return Math.min(peers.nanosLeft(nanoTime), handshakes.nanosLeft(nanoTime));
    }

    /** Returns what starts the probing of a connected peer, which then goes on for as long as it is needed. */
    Runnable peerWatch(BooleanSupplier needed, Runnable probe) {
        return starter(peers, needed, probe);
    }

    /** Returns what starts the rounds of a {@link HandshakeMonitor}, which then go on for as long as they are needed. */
    Runnable handshakeWatch(BooleanSupplier needed, Runnable round) {
        return starter(handshakes, needed, round);
    }

    /**
     * Finds the lost hosts that nothing waits for, unless that was done lately. Doing it for each new connection keeps
     * dead connections from piling up, and spares an idle endpoint a timer.
     */
    void connectionMade() {
        long now = engine.clock().nanoTime();
        if (probeNanos != 0 && now - allProbedNanos >= probeNanos) {
            allProbedNanos = now;
            probeAll.run();
        }
    }

    private Runnable starter(LivenessMonitor monitor, BooleanSupplier needed, Runnable visit) {
        LivenessMonitor.Entry entry = monitor.entry(needed, () -> {
            visit.run();
            return 0;
        });
        return () -> {
            if (entry.watch()) {
                engine.wakeWaiters();
            }
        };
    }
}
