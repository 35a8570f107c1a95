package org.fabric.prov.shm;

import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.ObjLongConsumer;
import org.fabric.api.Address;
import org.fabric.api.AddressFormat;
import org.fabric.api.FabricProvider;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.api.Offers;
import org.fabric.api.Settings;
import org.fabric.util.domain.Device;
import org.fabric.util.domain.ToolkitProvider;
import org.fabric.util.endpoint.Envelope;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.PeerPath;
import org.fabric.util.endpoint.Route;
import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.Transport;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.memory.HostBuffer;

/**
 * The least of a provider that takes shm as its peer. Its own "device" carries injected messages between the endpoints of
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
                return new Wire(host, settings);
            }
        };
    }

    private record Packet(Address from, Envelope envelope, ByteBuffer bytes) {}

    private final class Wire implements Transport {
        private final TransportHost host;
        private final Settings settings;
        private final Address address = Address.of(AddressFormat.EFA, new byte[] {(byte) network.size(), 0, -1});
        private final ArrayDeque<Packet> inbox = new ArrayDeque<>();
        private PeerPath local;
        private long received;

        Wire(TransportHost host, Settings settings) {
            this.host = host;
            this.settings = settings;
            network.put(address, this);
        }

        @Override
        public void start() {
            if (peerProvider != null) {
                local = (PeerPath) peerProvider.openPeer(host, settings);
                paths.add(local);
            }
        }

        @Override
        public Address address() {
            return address;
        }

        @Override
        public boolean reaches(Address other) {
            return network.containsKey(other);
        }

        @Override
        public Route route(Source source) {
            Route shortcut = local == null ? null : local.route(source);
            return shortcut != null ? shortcut : new WireRoute(address, network.get(source.address()).inbox);
        }

        @Override
        public int progress() {
            Packet packet = inbox.peek();
            if (packet == null
                    || !host.deliver(host.source(packet.from()), packet.envelope(), packet.bytes(), 0, false)) {
                return 0;
            }
            inbox.remove();
            received++;
            return 1;
        }

        @Override
        public long prepareToSleep() {
            return inbox.isEmpty() ? FOREVER : 0;
        }

        @Override
        public boolean isFlushed() {
            return true;
        }

        @Override
        public void statistics(ObjLongConsumer<String> sink) {
            sink.accept("owner.received", received);
        }

        @Override
        public void close(Failure why) {
            inbox.clear();
        }
    }

    private record WireRoute(Address from, ArrayDeque<Packet> to) implements Route {
        @Override
        public boolean connect() {
            return true;
        }

        @Override
        public boolean inject(
                boolean tagged, long tag, boolean hasData, long data, HostBuffer buffer, long offset, int length) {
            ByteBuffer bytes = ByteBuffer.allocate(length);
            buffer.copyTo(offset, bytes, 0, length);
            return to.add(new Packet(from, new Envelope().set(tagged, tag, hasData, data, length), bytes));
        }

        @Override
        public boolean post(Operation operation) {
            throw new AssertionError("a " + operation + " took the owner's path");
        }
    }
}
