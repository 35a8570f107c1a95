package org.fabric.prov.tcp.protocol;

import java.util.EnumSet;
import java.util.List;
import java.util.function.Function;
import java.util.function.ObjLongConsumer;
import org.fabric.api.Address;
import org.fabric.api.AddressFormat;
import org.fabric.api.Capability;
import org.fabric.api.EndpointType;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.api.Offers;
import org.fabric.api.Setting;
import org.fabric.api.Settings;
import org.fabric.prov.tcp.stream.MemoryStream;
import org.fabric.prov.tcp.wire.Dialect;
import org.fabric.prov.tcp.wire.Limits;
import org.fabric.util.domain.Device;
import org.fabric.util.domain.ToolkitProvider;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.Route;
import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.Transport;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.memory.BufferGate;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.progress.Clock;
import org.fabric.util.progress.Engine;
import org.fabric.util.settings.ToolkitSettings;

/** A provider of one endpoint, whose only peer is at the other end of a {@link MemoryStream}. */
final class MemoryProvider extends ToolkitProvider {
    static final Info OFFER = Info.builder("memory", EndpointType.RDM)
            .fabricName("memory")
            .domainName("memory")
            .addressFormat(AddressFormat.SOCKADDR_IN)
            .caps(EnumSet.of(
                    Capability.MSG,
                    Capability.TAGGED,
                    Capability.RMA,
                    Capability.ATOMIC,
                    Capability.SEND,
                    Capability.RECV,
                    Capability.READ,
                    Capability.WRITE,
                    Capability.REMOTE_READ,
                    Capability.REMOTE_WRITE,
                    Capability.DIRECTED_RECV,
                    Capability.TAGGED_DIRECTED_RECV))
            .maxMessageSize(Limits.MAX_PAYLOAD)
            .injectSize(Limits.INJECT_SIZE)
            .transmitQueueSize(Limits.TRANSMIT_QUEUE_SIZE)
            .receiveQueueSize(65_536)
            .spanLimit(4)
            .build();

    final Address peerAddress;
    final MemoryStream stream;

    private final Address address;
    private final Dialect dialect;
    private final Clock clock;

    MemoryProvider(Address address, Address peerAddress, MemoryStream stream, Dialect dialect, Clock clock) {
        this.address = address;
        this.peerAddress = peerAddress;
        this.stream = stream;
        this.dialect = dialect;
        this.clock = clock;
    }

    @Override
    public String name() {
        return OFFER.provider();
    }

    @Override
    public int ranking() {
        return 0;
    }

    @Override
    public List<Setting<?>> settings() {
        return ToolkitSettings.declaredWith();
    }

    @Override
    public Offers offers(Hints hints, Settings settings) {
        return Offers.of(List.of(OFFER));
    }

    @Override
    protected Function<Info, Device> devices(Settings settings) {
        return info -> new MemoryDevice();
    }

    private final class MemoryDevice implements Device {
        private DomainResources resources;

        @Override
        public void open(Engine engine, BufferGate gate) {
            resources = new DomainResources(engine, Simulation.PEER_TIMEOUT_MILLIS, 20_000);
        }

        @Override
        public Info offer() {
            return OFFER;
        }

        @Override
        public Clock clock() {
            return clock;
        }

        @Override
        public int maxAtomicBytes() {
            return Limits.MAX_ATOMIC;
        }

        @Override
        public Transport openTransport(TransportHost host) {
            return new MemoryTransport(host, new ConnectionFactory(host, resources));
        }

        @Override
        public void close() {
            resources.close();
        }
    }

    private final class MemoryTransport implements Transport, Route, Connection.Owner {
        private final TransportHost host;
        private final ConnectionFactory factory;
        private Source peer;
        private Connection connection;

        MemoryTransport(TransportHost host, ConnectionFactory factory) {
            this.host = host;
            this.factory = factory;
        }

        @Override
        public void start() {
            peer = host.source(peerAddress);
            connection = factory.open(stream, dialect, factory.newQueue(peer), this);
        }

        @Override
        public Address address() {
            return address;
        }

        @Override
        public boolean reaches(Address other) {
            return false;
        }

        @Override
        public Route route(Source source) {
            return this;
        }

        @Override
        public boolean connect() {
            return true;
        }

        @Override
        public boolean inject(
                boolean tagged, long tag, boolean hasData, long data, HostBuffer buffer, long offset, int length) {
            return connection.inject(tagged, tag, hasData, data, buffer, offset, length);
        }

        @Override
        public boolean post(Operation operation) {
            connection.post(operation);
            return true;
        }

        @Override
        public int progress() {
            return stream.dispatch() ? 1 : 0;
        }

        @Override
        public long prepareToSleep() {
            return 0;
        }

        @Override
        public boolean isFlushed() {
            return true;
        }

        @Override
        public void statistics(ObjLongConsumer<String> sink) {
            factory.statistics(sink);
        }

        @Override
        public void close(Failure why) {
            connection.close(why);
        }

        @Override
        public Failure gone(String detail) {
            return Failure.peerGone(peerAddress, detail);
        }

        @Override
        public void ended(Failure why) {
            connection.close(why);
            host.fail(peer, why);
        }
    }
}
