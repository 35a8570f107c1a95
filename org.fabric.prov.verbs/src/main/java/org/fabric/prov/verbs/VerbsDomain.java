package org.fabric.prov.verbs;

import static java.util.Objects.requireNonNull;

import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.fabric.api.Access;
import org.fabric.api.Address;
import org.fabric.api.Capability;
import org.fabric.api.EndpointType;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.Info;
import org.fabric.prov.verbs.datagram.DatagramTransport;
import org.fabric.prov.verbs.device.Adapter;
import org.fabric.prov.verbs.device.Connection;
import org.fabric.prov.verbs.device.DeviceMemory;
import org.fabric.prov.verbs.device.Port;
import org.fabric.prov.verbs.device.RemoteAccess;
import org.fabric.prov.verbs.device.Request;
import org.fabric.prov.verbs.msg.DeviceAtomic;
import org.fabric.prov.verbs.msg.MsgTransport;
import org.fabric.prov.verbs.msg.Staging;
import org.fabric.prov.verbs.rxm.RxmTransport;
import org.fabric.prov.verbs.rxm.wire.Greeting;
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
import org.fabric.util.progress.Engine;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** verbs' part of a domain: one port, and one type of endpoint. */
final class VerbsDomain implements Device {
    private static final Logger LOG = LoggerFactory.getLogger(VerbsDomain.class);

    private final Info offer;
    private final Port port;
    private final VerbsSettings settings;

    private final Map<DeviceMemory, Staging> stagings = new HashMap<>();
    private @Nullable Adapter adapter;
    private long refusals;

    VerbsDomain(Info offer, Port port, VerbsSettings settings) {
        this.offer = offer;
        this.port = port;
        this.settings = settings;
    }

    @Override
    public void open(Engine engine, BufferGate gate) {
        adapter = new Adapter(port, settings.device(), engine, gate);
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
        return adapter().register(buffer, offset, length, access);
    }

    @Override
    public Transport openTransport(TransportHost host) {
        if (offer.endpointType() == EndpointType.RDM) {
            return new RxmTransport(host, adapter(), source(host.info()), settings.rxm(), settings.probeNanos());
        }
        // The LID and the GIDs may have changed since the port was offered.
        Port now = adapter().queryPort();
        return new DatagramTransport(host, adapter(), now.link(), settings.gid(now));
    }

    @Override
    public Acceptor listen(Info info, Consumer<Applicant> applicants) {
        return adapter().listen(source(info), request -> {
            if (Greeting.isRequest(request.data())) {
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
                (shape, access, listener) -> adapter().dial(from, host.source().address(), shape, access, listener),
                connection -> connection.connect(data));
    }

    @Override
    public Transport accept(ConnectionHost host, Applicant applicant, byte[] data) {
        if (!(applicant instanceof Request request)) {
            throw new FabricException(ErrorCode.WRONG_DOMAIN, "the request came to another instance of provider verbs");
        }
        return connection(
                host,
                (shape, access, listener) -> adapter().answer(request, shape, access, listener),
                connection -> connection.accept(data));
    }

    @Override
    public long pinnedBytes() {
        return adapter().pinnedBytes();
    }

    @Override
    public void close() {
        if (adapter != null) {
            adapter.close();
        }
    }

    /** Its messages would arrive with their headers. */
    private void refuseUnconnected(Request request) {
        request.reject(Refusal.CONNECTED.toBytes());
        // Ever more rarely, since libfabric dials again without a pause.
        if (Long.bitCount(++refusals) == 1) {
            LOG.warn("a passive endpoint refused {}, which is an unconnected endpoint (verbs;ofi_rxm)", request.from());
        }
    }

    private Transport connection(ConnectionHost host, MsgTransport.Opener opener, Consumer<Connection> starter) {
        Staging staging = stagings.computeIfAbsent(
                adapter().memory(RemoteAccess.of(host.host().info())), memory -> new Staging(adapter(), memory));
        return new MsgTransport(host, staging, settings.probeNanos(), opener, starter);
    }

    private Address source(Info info) {
        return info.source().or(offer::source).orElseThrow();
    }

    private Adapter adapter() {
        return requireNonNull(adapter);
    }
}
