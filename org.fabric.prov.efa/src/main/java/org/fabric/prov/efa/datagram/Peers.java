package org.fabric.prov.efa.datagram;

import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.fabric.api.Address;
import org.fabric.prov.efa.device.Adapter;
import org.fabric.prov.efa.device.Destination;
import org.fabric.prov.efa.device.Port;
import org.fabric.prov.efa.device.RawAddress;
import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.verbs.DatagramOutbox;
import org.fabric.util.verbs.Gid;
import org.fabric.util.verbs.Slab;
import org.jspecify.annotations.Nullable;

/**
 * Peers as the device knows them, in both directions. Senders that have not been inserted are one source, and so cost
 * no memory.
 */
final class Peers implements DatagramOutbox.Wire<Peers.Link> {
    private static final Address STRANGER = Address.parse("efa://unknown-sender");
    private static final Link[] NONE = {};

    private final TransportHost host;
    private final Adapter adapter;
    private final Port port;
    private final Slab outgoing;
    private final Source strangers;

    /** By GID, and then by the number of the queue pair. Devices hand those out from 0. */
    private final Map<Gid, @Nullable Link[]> byOrigin = new HashMap<>();

    private long sent;

    record Link(Destination destination, Source source) {}

    Peers(TransportHost host, Adapter adapter, Port port, Slab outgoing) {
        this.host = host;
        this.adapter = adapter;
        this.port = port;
        this.outgoing = outgoing;
        strangers = host.source(STRANGER);
    }

    Source source(@Nullable Gid gid, int queuePair) {
        @Nullable Link[] links = byOrigin.getOrDefault(gid, NONE);
        Link link = queuePair < links.length ? links[queuePair] : null;
        return link == null ? strangers : link.source();
    }

    /** Makes a removed peer a stranger again. */
    void forget(Link link) {
        RawAddress address = link.destination().address();
        @Nullable Link[] links = byOrigin.getOrDefault(address.gid(), NONE);
        if (address.queuePair() < links.length && link.equals(links[address.queuePair()])) {
            links[address.queuePair()] = null;
            if (Stream.of(links).allMatch(Objects::isNull)) {
                byOrigin.remove(address.gid());
            }
        }
    }

    long sent() {
        return sent;
    }

    @Override
    public Link open(Address address) {
        RawAddress given = RawAddress.of(address);
        Destination destination =
                adapter.destination(new RawAddress(given.gid(), given.queuePair(), Port.DATAGRAM_KEY));
        Link link = new Link(destination, host.source(address));
        @Nullable Link[] links = byOrigin.getOrDefault(given.gid(), NONE);
        if (given.queuePair() >= links.length) {
            links = Arrays.copyOf(links, given.queuePair() + 1);
            byOrigin.put(given.gid(), links);
        }
        links[given.queuePair()] = link;
        return link;
    }

    @Override
    public void send(Link to, int packet, int length) {
        port.send(packet, to.destination(), outgoing, packet, length);
        sent++;
    }

    @Override
    public void close(Link link) {
        link.destination().close();
    }
}
