package org.fabric.util.endpoint.source;

import static java.util.Objects.requireNonNull;

import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;
import org.fabric.api.Address;
import org.fabric.api.FabricException;
import org.fabric.api.Peer;
import org.fabric.util.address.PeerEntry;
import org.fabric.util.address.ToolkitAddressVector;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Route;
import org.fabric.util.progress.Engine;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Ties the sources of one endpoint to the peers of its address vector, as either comes and goes. */
public final class Sources implements ToolkitAddressVector.Listener {
    private static final Logger LOG = LoggerFactory.getLogger(Sources.class);

    private final Engine engine;
    private final ToolkitAddressVector vector;
    private final Paths paths;
    private final Consumer<SourceState> onRemoval;

    /** The latest source at each address, while it is alive, inserted, or has messages waiting. */
    private final Map<Address, SourceState> byAddress = new HashMap<>();

    private @Nullable SourceState[] byIndex = new SourceState[16];

    public Sources(Engine engine, ToolkitAddressVector vector, Paths paths, Consumer<SourceState> onRemoval) {
        this.engine = engine;
        this.vector = vector;
        this.paths = paths;
        this.onRemoval = onRemoval;
    }

    /** Returns the source of a peer that the application names. */
    public SourceState of(Peer peer) {
        return peer instanceof PeerEntry entry && entry.memo() instanceof SourceState source && source.owner == this
                ? source
                : lookUp(peer);
    }

    private SourceState lookUp(Peer peer) {
        PeerEntry entry = vector.entry(peer);
        SourceState known = bound(entry);
        SourceState source = known != null ? known : firstUse(entry);
        entry.remember(source);
        return source;
    }

    /**
     * Makes contact if that has not happened. Returns false to refuse; otherwise the source has a route or has failed.
     */
    public boolean reach(SourceState source) {
        if (source.route != null || source.failure != null) {
            return true;
        }
        Route route = paths.route(source);
        if (!route.connect()) {
            return false;
        }
        source.inContact = true;
        // A peer path may have handed the source over in making contact.
        if (source.failure == null && source.route == null) {
            source.route = route;
            if (source.isAwaited()) {
                route.awaited();
            }
        }
        return true;
    }

    /** Returns the source of an endpoint that has made contact. */
    public SourceState from(Address address, long incarnation) {
        SourceState source = byAddress.get(address);
        if (source == null
                || source.hasFailed()
                || (incarnation != 0 && source.incarnation != 0 && source.incarnation != incarnation)) {
            source = new SourceState(this, address);
            byAddress.put(address, source);
            PeerEntry entry = vector.find(address);
            if (entry != null && bound(entry) == null && standsFor(entry, incarnation)) {
                bind(source, entry);
            }
        }
        source.inContact = true;
        source.answered();
        if (incarnation != 0) {
            source.identify(incarnation);
        }
        return source;
    }

    public void fail(SourceState source, Failure failure) {
        source.failure = failure;
        source.route = null;
        if (source.peer != null) {
            source.peer.markFailed();
        }
        forgetIfDone(source);
    }

    /**
     * If nobody has answered at a source's address and a dead endpoint had it, gives the source's peer to that one and
     * returns it.
     */
    public @Nullable SourceState restorePredecessor(SourceState source) {
        SourceState predecessor = source.predecessor;
        if (predecessor == null) {
            return null;
        }
        PeerEntry entry = source.peer;
        source.predecessor = null;
        byAddress.replace(source.address(), source, predecessor);
        if (entry != null) {
            unbind(source);
            bind(predecessor, entry);
        }
        forgetIfDone(predecessor);
        return predecessor;
    }

    /** Drops a dead stranger once nothing of it is left to receive. */
    public void forgetIfDone(SourceState source) {
        if (source.failure != null && source.peer == null && source.waitingMessages() == 0) {
            byAddress.remove(source.address(), source);
        }
    }

    /** Lets go of the routes, whose transports have closed. */
    public void dropRoutes() {
        for (SourceState source : byIndex) {
            if (source != null) {
                source.route = null;
                requireNonNull(source.peer).remember(null);
            }
        }
        byAddress.values().forEach(source -> source.route = null);
    }

    @Override
    public void inserted(PeerEntry entry) {
        if (byAddress.containsKey(entry.address())) {
            // It may have died since the last poll.
            engine.checkDescriptors();
        }
        SourceState source = byAddress.get(entry.address());
        if (source == null || bound(entry) != null) {
            return;
        }
        if (source.peer != null && (source.hasFailed() || !source.inContact)) {
            // It stays with the failed peer that it was made for.
            byAddress.remove(entry.address());
        } else if (source.hasFailed() && paths.reusesAddresses()) {
            seekSuccessor(source, entry);
        } else {
            unbind(source);
            bind(source, entry);
        }
    }

    @Override
    public void removed(PeerEntry entry) {
        SourceState source = bound(entry);
        if (source != null) {
            onRemoval.accept(source);
            unbind(source);
            if (source.hasFailed() || !source.inContact) {
                byAddress.remove(source.address(), source);
            }
        }
    }

    /** What a dead stranger left is the new peer's, unless a successor has the address. Only contact can tell. */
    private void seekSuccessor(SourceState dead, PeerEntry entry) {
        SourceState successor = new SourceState(this, entry.address());
        successor.predecessor = dead;
        byAddress.put(entry.address(), successor);
        bind(successor, entry);
        try {
            reach(successor);
            engine.checkDescriptors();
            engine.wakeWaiters();
        } catch (FabricException e) {
            LOG.debug("{} is contacted again at its first use: {}", entry, e.getMessage());
        }
    }

    private SourceState firstUse(PeerEntry entry) {
        // What the peer sent before another endpoint saw it die may still be at the door.
        engine.checkDescriptors();
        SourceState source = bound(entry);
        if (source == null) {
            source = new SourceState(this, entry.address());
            source.incarnation = entry.incarnation();
            bind(source, entry);
            if (entry.hasFailed()) {
                source.failure = Failure.peerGone(entry.address(), "has failed");
            } else {
                byAddress.putIfAbsent(entry.address(), source);
            }
        }
        return source;
    }

    private static boolean standsFor(PeerEntry entry, long incarnation) {
        return (incarnation == 0 || entry.incarnation() == 0) ? !entry.hasFailed() : entry.incarnation() == incarnation;
    }

    private @Nullable SourceState bound(PeerEntry entry) {
        return entry.index() < byIndex.length ? byIndex[entry.index()] : null;
    }

    private void bind(SourceState source, PeerEntry entry) {
        if (entry.index() >= byIndex.length) {
            byIndex = Arrays.copyOf(byIndex, 2 * entry.index());
        }
        byIndex[entry.index()] = source;
        source.peer = entry;
        entry.identify(source.incarnation);
        if (source.hasFailed()) {
            entry.markFailed();
        }
    }

    private void unbind(SourceState source) {
        if (source.peer != null) {
            byIndex[source.peer.index()] = null;
            source.peer.remember(null);
            source.peer = null;
        }
    }
}
