package org.fabric.core.async.transmit;

import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.LongSupplier;
import org.fabric.api.Peer;
import org.fabric.core.async.schedule.SharedCopy;

/**
 * Sends one message to many peers. Those that have room get it first. The caller then waits a little for the others, so
 * that a fast sender loses nothing to a peer that is merely behind. A peer that lets that time pass is <i>stalled</i>, and
 * is not waited for again until it has had room.
 */
public final class Broadcaster {
    private static final long PATIENCE_NANOS = TimeUnit.SECONDS.toNanos(1);

    private final Transmitter transmitter;
    private final LongSupplier clock;

    /** Weak, since nothing tells it when a peer is removed. */
    private final Set<Peer> stalled = Collections.synchronizedSet(Collections.newSetFromMap(new WeakHashMap<>()));

    public Broadcaster(Transmitter transmitter, LongSupplier clock) {
        this.transmitter = transmitter;
        this.clock = clock;
    }

    /**
     * Starts a send for each distinct peer.
     *
     * @param copiedBytes the size of the shared copy. It takes room of every peer, as any one of them can keep it alive.
     */
    public Map<Peer, CompletableFuture<Void>> send(
            Collection<? extends Peer> peers, long copiedBytes, Function<Peer, Work<Void>> work) {
        List<Peer> targets = List.copyOf(peers);
        Map<Peer, CompletableFuture<Void>> sends = new LinkedHashMap<>();
        SharedCopy copy = new SharedCopy(copiedBytes);
        long deadline = clock.getAsLong() + PATIENCE_NANOS;
        Function<Peer, CompletableFuture<Void>> start = peer -> start(peer, copy, work.apply(peer), deadline);
        for (Peer peer : targets) {
            if (transmitter.hasRoom(peer, copiedBytes)) {
                sends.computeIfAbsent(peer, start);
            }
        }
        targets.forEach(peer -> sends.computeIfAbsent(peer, start));
        return Collections.unmodifiableMap(sends);
    }

    private CompletableFuture<Void> start(Peer peer, SharedCopy copy, Work<Void> work, long deadline) {
        long patience = stalled.contains(peer) ? 0 : Math.max(0, deadline - clock.getAsLong());
        Transmit<Void> send = transmitter.deliverWithin(patience, peer, copy, work);
        if (send.isFailed()) {
            stalled.add(peer);
        } else {
            stalled.remove(peer);
        }
        return send;
    }
}
