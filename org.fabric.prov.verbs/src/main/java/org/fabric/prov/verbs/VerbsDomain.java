package org.fabric.prov.verbs;

import static java.util.Objects.requireNonNull;

import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import org.fabric.api.Access;
import org.fabric.api.Address;
import org.fabric.api.Capability;
import org.fabric.api.EndpointType;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.Info;
import org.fabric.prov.verbs.connect.CmRequest;
import org.fabric.prov.verbs.connect.Connection;
import org.fabric.prov.verbs.connect.ConnectionManager;
import org.fabric.prov.verbs.datagram.DatagramTransport;
import org.fabric.prov.verbs.device.Adapter;
import org.fabric.prov.verbs.device.DatagramAdapter;
import org.fabric.prov.verbs.device.Port;
import org.fabric.prov.verbs.device.ProtectionDomains;
import org.fabric.prov.verbs.device.RegisteredMemory;
import org.fabric.prov.verbs.device.RemoteAccess;
import org.fabric.prov.verbs.msg.BounceBuffers;
import org.fabric.prov.verbs.msg.DeviceAtomic;
import org.fabric.prov.verbs.msg.MsgTransport;
import org.fabric.prov.verbs.rxm.RxmTransport;
import org.fabric.prov.verbs.rxm.wire.Handshake;
import org.fabric.prov.verbs.rxm.wire.Refusal;
import org.fabric.util.domain.Device;
import org.fabric.util.endpoint.Acceptor;
import org.fabric.util.endpoint.Applicant;
import org.fabric.util.endpoint.ConnectionHost;
import org.fabric.util.endpoint.Transport;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.memory.Atomic;
import org.fabric.util.memory.BufferGate;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.memory.Registration;
import org.fabric.util.peer.LocalPath;
import org.fabric.util.progress.Clock;
import org.fabric.util.progress.Engine;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** verbs' part of a domain: one port, and one type of endpoint. */
final class VerbsDomain implements Device {
    private static final Logger LOG = LoggerFactory.getLogger(VerbsDomain.class);

    private final Info offer;
    private final VerbsSettings settings;
    private final LocalPath.Opener localPaths;
    private final Clock clock;
    private final BiFunction<Engine, BufferGate, Adapter> opener;
    private final Map<RegisteredMemory, BounceBuffers> bounceBuffers = new HashMap<>();
    private @Nullable Adapter adapter;
    private @Nullable ConnectionManager connections;
    private long refusals;

    VerbsDomain(
            Info offer,
            VerbsSettings settings,
            LocalPath.Opener localPaths,
            Clock clock,
            BiFunction<Engine, BufferGate, Adapter> opener) {
        this.offer = offer;
        this.settings = settings;
        this.localPaths = localPaths;
        this.clock = clock;
        this.opener = opener;
    }

    @Override
    public Clock clock() {
        return clock;
    }

    @Override
    public void open(Engine engine, BufferGate gate) {
        adapter = opener.apply(engine, gate);
        connections = new ConnectionManager(adapter, settings.device(), engine);
    }

    @Override
    public boolean reachesLoopback() {
        return false;
    }

    @Override
    public Info offer() {
        return offer;
    }

    @Override
    public int maxAtomicBytes() {
        if (offer.endpointType() == EndpointType.RDM) {
            return RxmTransport.MAX_SHORT_BYTES;
        }
        return offer.caps().contains(Capability.ATOMIC) ? Long.BYTES : 0;
    }

    @Override
    public boolean performs(Atomic atomic, boolean fetches) {
        return offer.endpointType() != EndpointType.MSG || DeviceAtomic.of(atomic, fetches) != null;
    }

    @Override
    public @Nullable Registration register(HostBuffer buffer, long offset, long length, Set<Access> access) {
        return adapter()
                .protectionDomains()
                .register(buffer, offset, length, access, offer.endpointType() == EndpointType.RDM);
    }

    @Override
    public Transport openTransport(TransportHost host) {
        if (offer.endpointType() == EndpointType.RDM) {
            return new RxmTransport(
                    host,
                    adapter(),
                    connections(),
                    source(host.info()),
                    settings.rxm(),
                    settings.probeNanos(),
                    localPaths);
        }
        // The LID and the GIDs may have changed since the port was offered.
        Port now = adapter().queryPort();
        return new DatagramTransport(host, (DatagramAdapter) adapter(), now.link(), settings.gid(now));
    }

    @Override
    public Acceptor listen(Info info, Consumer<Applicant> applicants) {
        return connections().listen(source(info), request -> {
            if (Handshake.isRequest(request.data())) {
                refuseUnconnected(request);
            } else {
                applicants.accept(request);
            }
        });
    }

    @Override
    public Transport connect(ConnectionHost host, byte[] data) {
        Address from = source(host.host().info());
        return connection(
                host,
                (shape, access, listener) ->
                        connections().dial(from, host.source().address(), shape, access, listener),
                connection -> connection.connect(data));
    }

    @Override
    public Transport accept(ConnectionHost host, Applicant applicant, byte[] data) {
        if (!(applicant instanceof CmRequest request)) {
            throw new FabricException(ErrorCode.WRONG_DOMAIN, "the request came to another instance of provider verbs");
        }
        return connection(
                host,
                (shape, access, listener) -> connections().answer(request, shape, access, listener),
                connection -> connection.accept(data));
    }

    @Override
    public long pinnedBytes() {
        return adapter().pinnedBytes();
    }

    @Override
    public void close() {
        if (adapter != null) {
            connections().close();
            adapter.close();
        }
    }

    /** An unconnected endpoint's messages would arrive here with their ofi_rxm headers. */
    private void refuseUnconnected(CmRequest request) {
        request.reject(Refusal.CONNECTED.toBytes());
        // Ever more rarely, since libfabric dials again without a pause.
        if (Long.bitCount(++refusals) == 1) {
            LOG.warn("a passive endpoint refused {}, which is an unconnected endpoint (verbs;ofi_rxm)", request.from());
        }
    }

    private Transport connection(
            ConnectionHost host, MsgTransport.Opener connectionOpener, Consumer<Connection> starter) {
        ProtectionDomains domains = adapter().protectionDomains();
        RemoteAccess access = RemoteAccess.of(host.host().info());
        BounceBuffers shared =
                bounceBuffers.computeIfAbsent(domains.memory(access), memory -> new BounceBuffers(domains, access));
        return new MsgTransport(host, shared, settings.probeNanos(), connectionOpener, starter);
    }

    private Address source(Info info) {
        return info.source().or(offer::source).orElseThrow();
    }

    private ConnectionManager connections() {
        return requireNonNull(connections);
    }

    private Adapter adapter() {
        return requireNonNull(adapter);
    }
}
