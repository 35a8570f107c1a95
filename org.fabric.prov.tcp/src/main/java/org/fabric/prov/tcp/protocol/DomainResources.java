package org.fabric.prov.tcp.protocol;

import org.fabric.prov.tcp.stream.HostMonitor;
import org.fabric.prov.tcp.stream.MemoryBudget;
import org.fabric.prov.tcp.stream.Poller;
import org.fabric.prov.tcp.stream.ReadCoalescer;
import org.fabric.prov.tcp.stream.StagingBuffers;
import org.fabric.prov.tcp.wire.Limits;
import org.fabric.util.progress.Engine;
import org.fabric.util.transfer.Pool;

/**
 * The memory and the drivers that all connections of a domain share. A connection takes from here what each of its
 * parts needs as it is built, and keeps no reference to the whole.
 */
public final class DomainResources {
    /** Enough for one peer's transmits, injects and replies. Each spare may keep the copy of an inject. */
    private static final int SPARE_FRAMES = 2 * Limits.TRANSMIT_QUEUE_SIZE;

    /** Enough for all the injects that may wait for one peer. */
    private static final long MIN_INJECT_BUDGET = (long) RequestQueue.MAX_INJECTS * Limits.INJECT_SIZE;

    final Pool<Frame> frames = new Pool<>(Frame::new, SPARE_FRAMES);
    final MemoryBudget injectBudget;
    final StagingBuffers staging;
    final Poller poller;
    final HostMonitor hostMonitor;

    private final Engine engine;
    private final long readPauseNanos;

    /** Allocates the staging buffers, and has the engine drive the connections from now on. */
    public DomainResources(Engine engine, int peerTimeoutMillis, long readPauseNanos) {
        this.engine = engine;
        this.readPauseNanos = readPauseNanos;
        long limit = engine.settings().unexpectedLimit();
        injectBudget = new MemoryBudget(Math.max(limit / 2, MIN_INJECT_BUDGET));
        staging = new StagingBuffers(limit / 8);
        poller = new Poller(engine::dispatch);
        hostMonitor = new HostMonitor(peerTimeoutMillis, engine.clock().nanoTime());
        engine.add(poller);
        engine.addTimer(hostMonitor);
    }

    /** Frees everything, after the last connection has closed. */
    public void close() {
        engine.removeTimer(hostMonitor);
        engine.remove(poller);
        staging.close();
    }

    public Poller poller() {
        return poller;
    }

    AckPolicy newAckPolicy() {
        return new AckPolicy(engine.clock());
    }

    ReadCoalescer newReadCoalescer() {
        return new ReadCoalescer(engine.clock(), readPauseNanos);
    }
}
