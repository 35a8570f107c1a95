package org.fabric.prov.shm;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.fabric.api.Address;
import org.fabric.api.AddressFormat;
import org.fabric.api.FabricProvider;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.api.Offers;
import org.fabric.api.Settings;
import org.fabric.util.domain.Device;
import org.fabric.util.domain.ToolkitProvider;
import org.fabric.util.endpoint.Transport;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.peer.PeerPath;

/**
 * The least of a provider that takes shm as its peer. Its own "device" carries operations between the endpoints of
 * one instance, and its addresses are binary, like those of a real one.
 */
final class SmallOwner extends ToolkitProvider {
    private static final Info ENTRY = ShmOffer.ENTRY.toBuilder()
            .provider("owner")
            .addressFormat(AddressFormat.EFA)
            .build();

    final List<PeerPath> paths = new ArrayList<>();
    private final Map<Address, Wire> network = new HashMap<>();
    private FabricProvider peerProvider;

    /** Sets the provider that new endpoints take as their peer; null for none. */
    void usePeer(FabricProvider provider) {
        peerProvider = provider;
    }

    Wire wireOf(Station station) {
        return network.get(station.endpoint.address());
    }

    private PeerPath openPeerFor(TransportHost host, Settings settings) {
        if (peerProvider == null) {
            return null;
        }
        paths.add((PeerPath) peerProvider.openPeer(host, settings));
        return paths.get(paths.size() - 1);
    }

    @Override
    public String name() {
        return ENTRY.provider();
    }

    @Override
    public Offers offers(Hints hints, Settings settings) {
        return Offers.of(List.of(ENTRY));
    }

    @Override
    protected Function<Info, Device> devices(Settings settings) {
        return info -> new Device() {
            @Override
            public Info offer() {
                return ENTRY;
            }

            @Override
            public int maxAtomicBytes() {
                return Long.BYTES;
            }

            @Override
            public Transport openTransport(TransportHost host) {
                return new Wire(host, network, self -> openPeerFor(self, settings));
            }
        };
    }
}
