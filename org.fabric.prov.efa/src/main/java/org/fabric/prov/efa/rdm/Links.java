package org.fabric.prov.efa.rdm;

import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.BiConsumer;
import org.fabric.api.Address;
import org.fabric.api.FabricException;
import org.fabric.prov.efa.device.Destination;
import org.fabric.prov.efa.wire.Field;
import org.fabric.prov.efa.wire.Packet;
import org.fabric.prov.efa.wire.RawAddress;
import org.fabric.util.address.PeerEntry;
import org.fabric.util.address.ToolkitAddressVector;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Source;
import org.fabric.util.verbs.Gid;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The links of one endpoint. The device vouches for the host and the queue pair that a packet comes from, and the
 * packet adds the connection id, which tells the endpoints that have had that queue pair apart.
 *
 * <p>Older devices name a host only by an address handle that has existed for a while. Until they do, the GID is null
 * here, and the queue pair and the random connection id have to suffice.
 */
final class Links implements ToolkitAddressVector.Listener {
    private static final Logger LOG = LoggerFactory.getLogger(Links.class);

    /** In place of a connection id: whichever endpoint was the last to appear. */
    private static final long LATEST = -1;

    /** Likewise: whichever link was the last to be made, even if its peer has not spoken. */
    private static final long NEWEST = -2;

    private static final int MAX_RETIRED = 1024;

    private final RdmTransport transport;
    private final Map<Address, Link> byAddress = new LinkedHashMap<>();
    private final Map<Origin, Link> byOrigin = new HashMap<>();

    /** The peers that have been given up but may live on, oldest first. They stay so that they can be told. */
    private final Set<Link> retired = new LinkedHashSet<>();

    private final Origin wanted = new Origin();
    private final BiConsumer<Address, Link> doubtIfQuiet = this::doubtIfQuiet;
    private long sweptAtNanos = System.nanoTime();
    private boolean warned;

    Links(RdmTransport transport) {
        this.transport = transport;
    }

    Collection<Link> all() {
        return byAddress.values();
    }

    Link to(Source source, RawAddress address) {
        Link link = byAddress.get(address.toAddress());
        if (link == null) {
            Destination destination = transport.channel.isClosed() ? null : transport.adapter.destination(address);
            link = add(address, source);
            link.useDestination(destination);
        }
        link.source = source;
        return link;
    }

    /** Returns the link of a packet's sender, or null if that is unknown or does not say truly who it is. */
    @Nullable
    Link from(Packet packet, @Nullable Gid gid, int queuePair) {
        RawAddress claimed = packet.senderAddress();
        Link link;
        if (claimed != null) {
            boolean truthful = claimed.queuePair() == queuePair && (gid == null || gid.equals(claimed.gid()));
            link = truthful ? introduce(claimed) : null;
        } else {
            long connectionId = packet.hasConnectionId() ? packet.get(Field.CONNECTION_ID) : LATEST;
            link = byOrigin.get(wanted.set(gid, queuePair, connectionId));
        }
        if (link == null || (gid == null && link.vouchedFor)) {
            return null;
        }
        link.vouchedFor = gid != null;
        if (!link.hasSpoken()) {
            Link predecessor = byOrigin.put(new Origin().set(link, LATEST), link);
            if (predecessor != null && predecessor != link) {
                predecessor.superseded();
            }
        }
        return link;
    }

    @Nullable
    Link latest(@Nullable Gid gid, int queuePair) {
        return byOrigin.get(wanted.set(gid, queuePair, LATEST));
    }

    /** Returns the link that must have sent a packet which cannot be read. That may have been its first. */
    @Nullable
    Link suspect(@Nullable Gid gid, int queuePair) {
        Link latest = latest(gid, queuePair);
        return latest != null && !latest.hasFailed() ? latest : byOrigin.get(wanted.set(gid, queuePair, NEWEST));
    }

    /** Keeps no more of a peer that has been given up than it takes to turn its packets away. */
    void retire(Link link) {
        link.closeDestination();
        if (retired.add(link) && retired.size() > MAX_RETIRED) {
            Link oldest = retired.iterator().next();
            retired.remove(oldest);
            // If it is being told just now, it retires again.
            if (oldest.outbox.isEmpty()) {
                remove(oldest);
            }
        }
    }

    void remove(Link link) {
        if (byAddress.remove(link.address.toAddress(), link)) {
            byOrigin.remove(wanted.set(link, connectionId(link)), link);
            byOrigin.remove(wanted.set(null, link.address.queuePair(), connectionId(link)), link);
            byOrigin.remove(wanted.set(link, LATEST), link);
            byOrigin.remove(wanted.set(link, NEWEST), link);
            retired.remove(link);
        }
        link.closeDestination();
    }

    /** Gives every peer up, once the queue pair has closed. */
    void failAll(Failure why) {
        for (Link link : List.copyOf(all())) {
            link.fail(why, true);
            remove(link);
        }
    }

    /** Looks for peers that have gone unnoticed, since nothing waited for them. It never wakes a sleeping endpoint. */
    void sweep(long nanoTime) {
        if (nanoTime - sweptAtNanos >= transport.settings.deadlineNanos()) {
            sweptAtNanos = nanoTime;
            byAddress.forEach(doubtIfQuiet);
        }
    }

    void handleRefused(Source source, FabricException refusal) {
        if (!warned) {
            warned = true;
            LOG.warn("the answers to {} have to wait: {}", source, refusal.getMessage());
        }
    }

    @Override
    public void inserted(PeerEntry peer) {}

    /** A removed peer that lives on keeps its link, which has the order of its messages. */
    @Override
    public void removed(PeerEntry peer) {
        Link link = byAddress.get(peer.address());
        if (link != null) {
            link.liveness.doubt();
        }
    }

    private void doubtIfQuiet(Address address, Link link) {
        if (link.liveness.hasBeenQuiet() && transport.host.vector().find(address) == null) {
            link.liveness.doubt();
        }
    }

    /** A sender's messages are delivered even if there is no address handle to answer it by. */
    private Link introduce(RawAddress claimed) {
        Link link = byAddress.get(claimed.toAddress());
        if (link == null) {
            link = add(claimed, transport.host.source(claimed.toAddress()));
            link.openDestination();
        }
        return link;
    }

    private Link add(RawAddress address, Source source) {
        Link link = new Link(transport, address, source);
        byAddress.put(address.toAddress(), link);
        byOrigin.put(new Origin().set(link, connectionId(link)), link);
        byOrigin.putIfAbsent(new Origin().set(null, address.queuePair(), connectionId(link)), link);
        byOrigin.put(new Origin().set(link, NEWEST), link);
        return link;
    }

    private static long connectionId(Link link) {
        return Integer.toUnsignedLong(link.address.connectionId());
    }

    /** A key that can be filled in again, so that a look-up allocates nothing. */
    private static final class Origin {
        private @Nullable Gid gid;
        private int queuePair;
        private long connectionId;

        Origin set(Link link, long id) {
            return set(link.address.gid(), link.address.queuePair(), id);
        }

        Origin set(@Nullable Gid newGid, int newQueuePair, long id) {
            gid = newGid;
            queuePair = newQueuePair;
            connectionId = id;
            return this;
        }

        @Override
        public boolean equals(@Nullable Object other) {
            return other instanceof Origin that
                    && queuePair == that.queuePair
                    && connectionId == that.connectionId
                    && Objects.equals(gid, that.gid);
        }

        @Override
        public int hashCode() {
            return (Objects.hashCode(gid) * 65_599 + queuePair) * 31 + (int) connectionId;
        }
    }
}
