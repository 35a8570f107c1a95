package org.fabric.prov.efa;

import static java.util.Objects.requireNonNull;

import java.util.EnumSet;
import java.util.Set;
import java.util.function.Function;
import org.fabric.api.Access;
import org.fabric.api.EndpointType;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.Info;
import org.fabric.prov.efa.datagram.DatagramTransport;
import org.fabric.prov.efa.device.Adapter;
import org.fabric.prov.efa.rdm.RdmSettings;
import org.fabric.prov.efa.rdm.RdmTransport;
import org.fabric.util.domain.Device;
import org.fabric.util.endpoint.Transport;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.memory.BufferGate;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.memory.Registration;
import org.fabric.util.peer.LocalPath;
import org.fabric.util.progress.Clock;
import org.fabric.util.progress.Engine;
import org.fabric.util.verbs.DeviceAccess;
import org.jspecify.annotations.Nullable;

/** efa's part of a domain. */
final class EfaDevice implements Device {
    private final Info offer;
    private final Function<Engine, Adapter> opener;
    private final RdmSettings settings;
    private final LocalPath.Opener localPaths;
    private final Clock clock;
    private @Nullable Adapter adapter;

    EfaDevice(
            Info offer,
            Function<Engine, Adapter> opener,
            RdmSettings settings,
            LocalPath.Opener localPaths,
            Clock clock) {
        this.offer = offer;
        this.opener = opener;
        this.settings = settings;
        this.localPaths = localPaths;
        this.clock = clock;
    }

    @Override
    public Clock clock() {
        return clock;
    }

    @Override
    public void open(Engine engine, BufferGate gate) {
        adapter = opener.apply(engine);
        adapter.registrations().listenTo(gate);
    }

    @Override
    public Info offer() {
        return offer;
    }

    @Override
    public int maxAtomicBytes() {
        return offer.endpointType() == EndpointType.DGRAM ? 0 : RdmTransport.MAX_SHORT_BYTES;
    }

    /** Registers a region that peers may use, with those of its rights that the device can serve. */
    @Override
    public @Nullable Registration register(HostBuffer buffer, long offset, long length, Set<Access> rights) {
        boolean read = rights.contains(Access.REMOTE_READ);
        boolean write = rights.contains(Access.REMOTE_WRITE);
        if (length == 0 || !(read || write)) {
            return null;
        }
        Set<DeviceAccess> access = EnumSet.noneOf(DeviceAccess.class);
        if (read && adapter().info().reads()) {
            access.add(DeviceAccess.REMOTE_READ);
        }
        if (write && adapter().info().writes()) {
            access.add(DeviceAccess.REMOTE_WRITE);
        }
        return adapter().registrations().regionIfTaken(buffer, offset, length, access);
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
                : RdmTransport.open(host, adapter(), settings, localPaths);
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
