package org.fabric.util.endpoint.source;

import static java.util.Objects.requireNonNull;

import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.fabric.api.Address;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.Peer;
import org.fabric.util.address.PeerEntry;
import org.fabric.util.address.ToolkitAddressVector;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Route;
import org.fabric.util.endpoint.Source;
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
    private final Partings partings;
    private final boolean namesStrangers;

    /** The latest source at each address, while it is alive, inserted, or has messages waiting. */
    private final Map<Address, SourceState> byAddress = new HashMap<>();

    private final SecondarySources secondaries = new SecondarySources();

    /** The peers of the strangers that are alive. */
    private final Set<PeerEntry> strangers = new HashSet<>();

    private @Nullable SourceState[] byIndex = new SourceState[16];

    /** Takes, last, whether a sender that is not inserted can be told from others and answered. */
    public Sources(Engine engine, ToolkitAddressVector vector, Paths paths, Partings partings, boolean namesStrangers) {
        this.engine = engine;
        this.vector = vector;
        this.paths = paths;
        this.partings = partings;
        this.namesStrangers = namesStrangers;
    }

    /** Returns the source of a peer that the application names. */
    public SourceState of(Peer peer) {
        return peer instanceof PeerEntry entry && entry.memo() instanceof SourceState source && source.owner == this
                ? source
                : lookUp(peer);
    }

    private SourceState lookUp(Peer peer) {
        PeerEntry entry = vector.entry(peer);
        // The index of an evicted peer may be another's by now.
        SourceState source = entry.isEvicted() ? null : find(entry);
        if (source == null) {
            source = entry.isInserted() ? firstUse(entry) : standIn(entry);
        }
        source.strangerUsed |= entry.equals(source.stranger);
        noteUse(source);
        entry.remember(source);
        return source;
    }

    /** Returns the source of a peer, if it has one here. */
    @Nullable
    SourceState find(PeerEntry entry) {
        return entry.origin() instanceof SourceState source && source.owner == this ? source : bound(entry);
    }

    /** Gives a source that is not inserted a peer. */
    @Nullable
    PeerEntry introduce(SourceState source) {
        if (!namesStrangers) {
            return null;
        }
        PeerEntry entry = vector.newStranger(source.address(), source);
        source.stranger = entry;
        source.sender = entry;
        strangers.add(entry);
        passFailureOn(source);
        return entry;
    }

    @Nullable
    PeerEntry strangerAt(Address address) {
        SourceState source = byAddress.get(address);
        return source == null || source.peer != null || source.hasFailed() || source.isClosing()
                ? null
                : source.stranger;
    }

    /** Parts a source from a peer that the application has removed or evicted. */
    void release(SourceState source, PeerEntry entry) {
        if (entry.equals(source.stranger)) {
            dropStranger(source);
            forgetIfDone(source);
        } else {
            unbind(source);
            if (source.hasFailed() || !source.inContact) {
                byAddress.remove(source.address(), source);
            }
        }
        if (source.inContact && !source.hasFailed()) {
            partings.of(source).removed();
        }
    }

    /**
     * Prepares to fail a source, and returns the cause to give. The end of a connection that both sides have given up is
     * no failure of a peer that was inserted meanwhile, which makes a new connection at its first use.
     */
    public Failure beforeFailure(SourceState source, Failure why) {
        if (!source.isClosing() || source.waitingMessages() > 0 || source.evicted) {
            return why;
        }
        unbind(source);
        return Failure.peerGone(source.address(), "has removed this endpoint");
    }

    /**
     * Makes contact if that has not happened. Returns false to refuse; otherwise the source has a route or has failed.
     */
    public boolean reach(SourceState source) {
        if (source.route != null || source.failure != null || source.closure != null) {
            return true;
        }
        if (source.isClosing()) {
            return false;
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
            takeAddress(source, incarnation);
        }
        source.inContact = true;
        source.answered();
        if (incarnation != 0) {
            source.identify(incarnation);
        }
        return source;
    }

    /** Returns one more source for an endpoint that has made contact again. */
    public SourceState secondaryOf(Source first) {
        SourceState source = new SourceState(this, first.address());
        source.incarnation = first.incarnation();
        source.inContact = true;
        secondaries.add(source);
        return source;
    }

    public void fail(SourceState source, Failure failure) {
        source.failure = failure;
        source.route = null;
        passFailureOn(source);
        secondaries.remove(source);
        SourceState heir =
                source.equals(byAddress.get(source.address())) ? secondaries.oldestAt(source.address()) : null;
        if (heir != null) {
            secondaries.remove(heir);
            takeAddress(heir, heir.incarnation);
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

    /** Drops a dead stranger once nothing of it is left to receive, or goes on to part from a live one. */
    public void forgetIfDone(SourceState source) {
        if (source.parting != null) {
            source.parting.reconsider();
        }
        if (source.failure != null && source.peer == null && source.waitingMessages() == 0) {
            byAddress.remove(source.address(), source);
        }
    }

    /** Lets go of the routes, whose transports have closed, and of the strangers, which no other endpoint can use. */
    public void close(String reason) {
        for (PeerEntry stranger : strangers) {
            stranger.end(ErrorCode.BAD_STATE, reason);
            stranger.forgetOrigin();
        }
        strangers.clear();
        for (SourceState source : byIndex) {
            if (source != null) {
                source.route = null;
                requireNonNull(source.peer).remember(null);
            }
        }
        byAddress.values().forEach(source -> source.route = null);
        secondaries.stream().forEach(source -> source.route = null);
    }

    @Override
    public void inserted(PeerEntry entry) {
        SourceState adopted = entry.origin() == null ? null : find(entry);
        if (adopted != null) {
            entry.forgetOrigin();
            dropStranger(adopted);
            bind(adopted, entry);
            return;
        }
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

    /** Makes a source the latest at its address, and gives it the inserted peer that waits for such a one. */
    private void takeAddress(SourceState source, long incarnation) {
        byAddress.put(source.address(), source);
        PeerEntry entry = vector.find(source.address());
        if (entry != null && bound(entry) == null && standsFor(entry, incarnation)) {
            unbind(source);
            bind(source, entry);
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

    /** Returns a source on which every operation fails, for a peer that has been evicted. */
    private SourceState standIn(PeerEntry entry) {
        if (!entry.isEvicted()) {
            throw FabricException.invalid(
                    "the peer %s has come to another endpoint; insert its address to use it with this one", entry);
        }
        SourceState source = new SourceState(this, entry.address());
        source.failure = Failure.evicted(entry.address());
        source.stranger = entry;
        source.sender = entry;
        return source;
    }

    /** Fails the peers of a source, if that has failed. */
    private void passFailureOn(SourceState source) {
        Failure failure = source.failure;
        if (failure != null && source.peer != null) {
            source.peer.markFailed(failure.code(), failure.message());
        }
        if (failure != null && source.stranger != null) {
            source.stranger.markFailed(failure.code(), failure.message());
            strangers.remove(source.stranger);
        }
    }

    private static void noteUse(SourceState source) {
        if (source.parting != null) {
            source.parting.used();
        }
    }

    private void dropStranger(SourceState source) {
        strangers.remove(source.stranger);
        source.stranger = null;
        source.strangerUsed = false;
        updateSender(source);
    }

    private static void updateSender(SourceState source) {
        source.sender = source.peer != null ? source.peer : source.stranger;
        source.setWatched((source.peer != null && source.peer.isWatched())
                || (source.stranger != null && source.stranger.isWatched()));
    }

    private static boolean standsFor(PeerEntry entry, long incarnation) {
        return (incarnation == 0 || entry.incarnation() == 0) ? !entry.hasFailed() : entry.incarnation() == incarnation;
    }

    private @Nullable SourceState bound(PeerEntry entry) {
        return entry.index() >= 0 && entry.index() < byIndex.length ? byIndex[entry.index()] : null;
    }

    private void bind(SourceState source, PeerEntry entry) {
        if (entry.index() >= byIndex.length) {
            byIndex = Arrays.copyOf(byIndex, 2 * entry.index());
        }
        byIndex[entry.index()] = source;
        source.peer = entry;
        entry.identify(source.incarnation);
        passFailureOn(source);
        updateSender(source);
        noteUse(source);
    }

    private void unbind(SourceState source) {
        if (source.peer != null) {
            byIndex[source.peer.index()] = null;
            source.peer.remember(null);
            source.peer = null;
            updateSender(source);
        }
    }
}
