package org.fabric.prov.efa.datagram;

import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import org.fabric.api.Address;
import org.fabric.api.FabricException;
import org.fabric.prov.efa.device.Adapter;
import org.fabric.prov.efa.device.Destination;
import org.fabric.prov.efa.device.Port;
import org.fabric.prov.efa.device.RawAddress;
import org.fabric.util.address.PeerEntry;
import org.fabric.util.address.ToolkitAddressVector;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.TransportHost;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * A link for each peer in the address vector. The device names a sender only by an address handle that existed when the
 * datagram came, so links are made at insertion. All other senders are one source, and so cost no memory.
 */
final class Peers implements ToolkitAddressVector.Listener {
    private static final Address STRANGER = Address.parse("efa://unknown-sender");
    private static final Link[] NONE = {};

    private final TransportHost host;
    private final Adapter adapter;
    private final Sender sender;
    private final Source strangers;
    private final Map<Address, Link> byAddress = new HashMap<>();

    /** By the number of the address handle, and then that of the queue pair. Devices hand out both from 0. */
    private @Nullable Link[][] byOrigin = {};

    Peers(TransportHost host, Adapter adapter, Sender sender) {
        this.host = host;
        this.adapter = adapter;
        this.sender = sender;
        strangers = host.source(STRANGER);
    }

    void start() {
        host.vector().addListener(this);
        host.vector().entries().forEach(this::inserted);
    }

    /** Returns the link to an inserted address, or throws a {@link FabricException} if the device cannot have one. */
    Link link(Address address) {
        return byAddress.computeIfAbsent(address, this::open);
    }

    Source source(int handle, int queuePair) {
        Link link =
                handle < byOrigin.length && queuePair < byOrigin[handle].length ? byOrigin[handle][queuePair] : null;
        return link == null ? strangers : link.source;
    }

    @Override
    public void inserted(PeerEntry peer) {
        try {
            link(peer.address());
        } catch (FabricException e) {
            // The insertion stands for the vector's other endpoints. A send to this peer tries again, and throws.
            LoggerFactory.getLogger(Peers.class).debug("no link to {} yet: {}", peer, e.getMessage());
        }
    }

    @Override
    public void removed(PeerEntry peer) {
        Link link = byAddress.remove(peer.address());
        if (link != null) {
            int handle = link.destination.handleNumber();
            int queuePair = link.destination.address().queuePair();
            if (link.equals(byOrigin[handle][queuePair])) {
                byOrigin[handle][queuePair] = null;
            }
            // The toolkit forgets a source only when it has failed.
            host.fail(link.source, Failure.canceled("the peer " + peer + " was removed"));
            link.release();
        }
    }

    void close() {
        host.vector().removeListener(this);
        byAddress.values().forEach(Link::release);
        byAddress.clear();
    }

    private Link open(Address address) {
        RawAddress given = RawAddress.of(address);
        Destination destination =
                adapter.destination(new RawAddress(given.gid(), given.queuePair(), Port.DATAGRAM_KEY));
        Link link = new Link(destination, host.source(address), sender);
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
}
