package org.fabric.prov.efa.rdm;

import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import org.fabric.api.Address;
import org.fabric.api.FabricException;
import org.fabric.prov.efa.device.Destination;
import org.fabric.prov.efa.device.Port;
import org.fabric.prov.efa.device.RawAddress;
import org.fabric.prov.efa.wire.Field;
import org.fabric.prov.efa.wire.Packet;
import org.fabric.util.endpoint.Source;
import org.fabric.util.verbs.Gid;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The links of one endpoint. The device vouches for the host and the queue pair that a packet comes from, and the
 * packet adds the connection id, which tells the endpoints that have had that queue pair apart.
 */
final class Links {
    private static final Logger LOG = LoggerFactory.getLogger(Links.class);

    /** In place of a connection id: whichever endpoint was the last to appear. */
    private static final long LATEST = -1;

    /** Likewise: whichever link was the last to be made, even if its peer has not spoken. */
    private static final long NEWEST = -2;

    private final RdmTransport transport;
    private final Map<Address, Link> byAddress = new LinkedHashMap<>();
    private final Map<Origin, Link> byOrigin = new HashMap<>();
    private final Origin wanted = new Origin();

    Links(RdmTransport transport) {
        this.transport = transport;
    }

    Collection<Link> all() {
        return byAddress.values();
    }

    Link to(Source source, RawAddress address) {
        Link link = byAddress.get(address.toAddress());
        if (link == null) {
            link = add(transport.adapter.destination(address), source);
        }
        link.source = source;
        return link;
    }

    /** Returns the link of a packet's sender, or null if that is unknown and does not say truly who it is. */
    @Nullable
    Link from(Packet packet, int handle, int queuePair) {
        RawAddress claimed = packet.senderAddress();
        Link link;
        if (claimed != null) {
            link = claimed.queuePair() == queuePair ? introduce(claimed, handle) : null;
        } else {
            long connectionId = packet.hasConnectionId() ? packet.get(Field.CONNECTION_ID) : LATEST;
            link = byOrigin.get(wanted.set(handle, queuePair, connectionId));
        }
        if (link != null && !link.hasSpoken()) {
            Link predecessor = byOrigin.put(new Origin().set(link, LATEST), link);
            if (predecessor != null && predecessor != link) {
                predecessor.superseded();
            }
        }
        return link;
    }

    @Nullable
    Link latest(int handle, int queuePair) {
        return byOrigin.get(wanted.set(handle, queuePair, LATEST));
    }

    /** Returns the link that must have sent a packet which cannot be read. That may have been its first. */
    @Nullable
    Link suspect(int handle, int queuePair) {
        Link latest = latest(handle, queuePair);
        return latest != null && !latest.hasFailed() ? latest : byOrigin.get(wanted.set(handle, queuePair, NEWEST));
    }

    void remove(Link link) {
        if (byAddress.remove(link.destination.address().toAddress(), link)) {
            byOrigin.remove(wanted.set(link, connectionId(link)), link);
            byOrigin.remove(wanted.set(link, LATEST), link);
            byOrigin.remove(wanted.set(link, NEWEST), link);
            link.destination.close();
        }
    }

    private @Nullable Link introduce(RawAddress claimed, int handle) {
        Link known = byAddress.get(claimed.toAddress());
        if (handle == Port.UNKNOWN_HANDLE) {
            // Older drivers do not report it.
            Gid actual = transport.channel.sourceGid();
            if (actual != null && !actual.equals(claimed.gid())) {
                return null;
            }
        }
        Destination destination = known != null ? known.destination : open(claimed);
        if (destination == null) {
            return null;
        }
        if (handle == Port.UNKNOWN_HANDLE || handle == destination.handleNumber()) {
            return known != null ? known : add(destination, transport.host.source(claimed.toAddress()));
        }
        if (known == null) {
            destination.close();
        }
        return null;
    }

    private @Nullable Destination open(RawAddress address) {
        try {
            return transport.adapter.destination(address);
        } catch (FabricException e) {
            LOG.warn("dropping a packet from {}: {}", address.toAddress(), e.getMessage());
            return null;
        }
    }

    private Link add(Destination destination, Source source) {
        Link link = new Link(transport, destination, source);
        byAddress.put(destination.address().toAddress(), link);
        byOrigin.put(new Origin().set(link, connectionId(link)), link);
        byOrigin.put(new Origin().set(link, NEWEST), link);
        return link;
    }

    private static long connectionId(Link link) {
        return Integer.toUnsignedLong(link.destination.address().connectionId());
    }

    /** A key that can be filled in again, so that a look-up allocates nothing. */
    private static final class Origin {
        private int handle;
        private int queuePair;
        private long connectionId;

        Origin set(Link link, long id) {
            return set(
                    link.destination.handleNumber(), link.destination.address().queuePair(), id);
        }

        Origin set(int newHandle, int newQueuePair, long id) {
            handle = newHandle;
            queuePair = newQueuePair;
            connectionId = id;
            return this;
        }

        @Override
        public boolean equals(@Nullable Object other) {
            return other instanceof Origin that
                    && handle == that.handle
                    && queuePair == that.queuePair
                    && connectionId == that.connectionId;
        }

        @Override
        public int hashCode() {
            return (handle * 65_599 + queuePair) * 31 + (int) connectionId;
        }
    }
}
