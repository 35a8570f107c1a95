package org.fabric.prov.efa.datagram;

import static org.fabric.prov.efa.device.EfaQueuePair.DATAGRAM_KEY;

import java.util.HashMap;
import java.util.Map;
import org.fabric.api.Address;
import org.fabric.prov.efa.device.Adapter;
import org.fabric.prov.efa.device.Destination;
import org.fabric.prov.efa.device.EfaQueuePair;
import org.fabric.prov.efa.device.Origin;
import org.fabric.prov.efa.wire.RawAddress;
import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.verbs.DatagramOutbox;
import org.fabric.util.verbs.Gid;
import org.fabric.util.verbs.Slab;
import org.jspecify.annotations.Nullable;

/**
 * The inserted peers of a datagram endpoint: it sends to them, and tells which of them sent a packet. All senders that
 * have not been inserted are one source, and so cost no memory.
 */
final class DatagramPeers implements DatagramOutbox.Wire<Destination> {
    private static final Address STRANGER = Address.parse("efa://unknown-sender");

    private final TransportHost host;
    private final Adapter adapter;
    private final EfaQueuePair queuePair;
    private final Slab outgoing;
    private final Source strangers;
    private final Map<Origin, Inserted> byOrigin = new HashMap<>();
    private final Origin wanted = new Origin();
    private long sent;

    private record Inserted(Destination destination, Source source) {}

    DatagramPeers(TransportHost host, Adapter adapter, EfaQueuePair queuePair, Slab outgoing) {
        this.host = host;
        this.adapter = adapter;
        this.queuePair = queuePair;
        this.outgoing = outgoing;
        strangers = host.source(STRANGER);
    }

    Source source(@Nullable Gid gid, int sourceQueuePair) {
        Inserted peer = byOrigin.get(wanted.set(gid, sourceQueuePair, DATAGRAM_KEY));
        return peer == null ? strangers : peer.source();
    }

    /** Makes a removed peer a stranger again, unless another address for its queue pair was inserted after it. */
    void forget(Destination destination) {
        RawAddress address = destination.address();
        Inserted peer = byOrigin.get(wanted.set(address.gid(), address.queuePair(), DATAGRAM_KEY));
        if (peer != null && peer.destination().equals(destination)) {
            byOrigin.remove(wanted);
        }
    }

    long sent() {
        return sent;
    }

    @Override
    public Destination open(Address address) {
        RawAddress given = RawAddress.of(address);
        Destination destination = adapter.destination(new RawAddress(given.gid(), given.queuePair(), DATAGRAM_KEY));
        byOrigin.put(
                new Origin().set(given.gid(), given.queuePair(), DATAGRAM_KEY),
                new Inserted(destination, host.source(address)));
        return destination;
    }

    @Override
    public void send(Destination to, int packet, int length) {
        queuePair.send(packet, to, outgoing, packet, length);
        sent++;
    }

    @Override
    public void close(Destination destination) {
        destination.close();
    }
}
