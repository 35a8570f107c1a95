package org.fabric.util.mesh;

import org.fabric.api.Address;
import org.fabric.util.address.PeerEntry;
import org.fabric.util.address.ToolkitAddressVector;
import org.fabric.util.progress.Engine;

/** Tells a mesh of the addresses that the application inserts, which may admit a waiting caller or expose a stale link. */
final class InsertionListener<L extends Link> implements ToolkitAddressVector.Listener {
    private final Engine engine;
    private final LinkTable<L> links;
    private final Identities identities;
    private final PendingRequests<L> requests;
    private final Connector<L> connector;

    InsertionListener(
            Engine engine,
            LinkTable<L> links,
            Identities identities,
            PendingRequests<L> requests,
            Connector<L> connector) {
        this.engine = engine;
        this.links = links;
        this.identities = identities;
        this.requests = requests;
        this.connector = connector;
    }

    @Override
    public void inserting(Address address) {
        links.at(address).forEach(Link::inserting);
    }

    @Override
    public void inserted(PeerEntry peer) {
        if (requests.markChanged(peer.address())) {
            engine.wakeWaiters();
        }
    }

    /** Where an address's secret contradicts a connection, a verified connection is believed, and any other ends. */
    @Override
    public boolean knowsStale(Address address) {
        return links.at(address).stream().anyMatch(link -> contradicts(link, address));
    }

    private boolean contradicts(L link, Address address) {
        if (link.state != LinkState.ESTABLISHED || identities.fit(address, link.peerIdentity)) {
            return false;
        }
        if (link.unverified) {
            connector.end(link, ConnectFailures.stale(link));
        }
        return !link.unverified;
    }
}
