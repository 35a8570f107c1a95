package org.fabric.prov.efa.datagram;

import java.util.Arrays;
import org.fabric.api.Address;
import org.fabric.prov.efa.device.Adapter;
import org.fabric.prov.efa.device.Destination;
import org.fabric.prov.efa.device.Port;
import org.fabric.prov.efa.device.RawAddress;
import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.verbs.DatagramOutbox;
import org.fabric.util.verbs.Slab;
import org.jspecify.annotations.Nullable;

/**
 * Peers as the device knows them, in both directions. It names a sender only by an address handle that existed when the
 * datagram came. All other senders are one source, and so cost no memory.
 */
final class Peers implements DatagramOutbox.Wire<Peers.Link> {
    private static final Address STRANGER = Address.parse("efa://unknown-sender");
    private static final Link[] NONE = {};

    private final TransportHost host;
    private final Adapter adapter;
    private final Port port;
    private final Slab outgoing;
    private final Source strangers;

    /** By the number of the address handle, and then that of the queue pair. Devices hand out both from 0. */
    private @Nullable Link[][] byOrigin = {};

    private long sent;

    record Link(Destination destination, Source source) {}

    Peers(TransportHost host, Adapter adapter, Port port, Slab outgoing) {
        this.host = host;
        this.adapter = adapter;
        this.port = port;
        this.outgoing = outgoing;
        strangers = host.source(STRANGER);
    }

    Source source(int handle, int queuePair) {
        Link link =
                handle < byOrigin.length && queuePair < byOrigin[handle].length ? byOrigin[handle][queuePair] : null;
        return link == null ? strangers : link.source();
    }

    /** Makes a removed peer a stranger again. */
    void forget(Link link) {
        int handle = link.destination().handleNumber();
        int queuePair = link.destination().address().queuePair();
        if (link.equals(byOrigin[handle][queuePair])) {
            byOrigin[handle][queuePair] = null;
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
        int handle = destination.handleNumber();
        if (handle >= byOrigin.length) {
            int known = byOrigin.length;
            byOrigin = Arrays.copyOf(byOrigin, handle + 1);
            Arrays.fill(byOrigin, known, byOrigin.length, NONE);
        }
        if (given.queuePair() >= byOrigin[handle].length) {
            byOrigin[handle] = Arrays.copyOf(byOrigin[handle], given.queuePair() + 1);
        }
        byOrigin[handle][given.queuePair()] = link;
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
