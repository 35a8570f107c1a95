package org.fabric.prov.efa;

import static java.util.Objects.requireNonNull;

import java.util.Set;
import java.util.function.Function;
import org.fabric.api.Access;
import org.fabric.api.EndpointType;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.Info;
import org.fabric.prov.efa.datagram.DatagramTransport;
import org.fabric.prov.efa.device.Adapter;
import org.fabric.prov.efa.device.AdapterInfo;
import org.fabric.prov.efa.device.Adapters;
import org.fabric.prov.efa.rdm.RdmTransport;
import org.fabric.util.domain.Device;
import org.fabric.util.endpoint.PeerPath;
import org.fabric.util.endpoint.Transport;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.memory.BufferGate;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.memory.Registration;
import org.fabric.util.progress.Engine;
import org.jspecify.annotations.Nullable;

/** efa's part of a domain. */
final class EfaDevice implements Device {
    private final Info offer;
    private final Adapters adapters;
    private final AdapterInfo info;
    private final EfaSettings settings;

    private final Function<TransportHost, @Nullable PeerPath> peer;

    private @Nullable Adapter adapter;

    /**
     * {@code peer} opens an endpoint's path for local traffic, or gives null if there is no provider for that or it is
     * off.
     */
    EfaDevice(
            Info offer,
            Adapters adapters,
            AdapterInfo info,
            EfaSettings settings,
            Function<TransportHost, @Nullable PeerPath> peer) {
        this.offer = offer;
        this.adapters = adapters;
        this.info = info;
        this.settings = settings;
        this.peer = peer;
    }

    @Override
    public void open(Engine engine, BufferGate gate) {
        adapter = adapters.open(info, engine, settings.cache(), settings.hostIdFile());
        gate.add(adapter.registrations());
    }

    @Override
    public Info offer() {
        return offer;
    }

    @Override
    public int maxAtomicBytes() {
        return offer.endpointType() == EndpointType.DGRAM ? 0 : RdmTransport.MAX_SHORT_BYTES;
    }

    @Override
    public @Nullable Registration register(HostBuffer buffer, long offset, long length, Set<Access> access) {
        return adapter().register(buffer, offset, length, access);
    }

    @Override
    public Transport openTransport(TransportHost host) {
        host.info().source().ifPresent(wanted -> {
            throw new FabricException(
                    ErrorCode.ADDRESS_NOT_AVAILABLE,
                    "an endpoint of efa cannot be opened at " + wanted
                            + ", since the device picks each address; leave the entry's source out");
        });
        return offer.endpointType() == EndpointType.DGRAM
                ? new DatagramTransport(host, adapter())
                : new RdmTransport(host, adapter(), settings.reliable(), () -> peer.apply(host));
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

    private Adapter adapter() {
        return requireNonNull(adapter);
    }
}
