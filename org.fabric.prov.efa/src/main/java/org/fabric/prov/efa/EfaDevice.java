package org.fabric.prov.efa;

import static java.util.Objects.requireNonNull;

import java.util.Set;
import java.util.function.Supplier;
import org.fabric.api.Access;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.FabricProvider;
import org.fabric.api.Info;
import org.fabric.prov.efa.device.Adapter;
import org.fabric.prov.efa.device.AdapterInfo;
import org.fabric.prov.efa.device.Adapters;
import org.fabric.util.domain.Device;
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

    @SuppressWarnings("UnusedVariable")
    private final Supplier<@Nullable FabricProvider> peer;

    private @Nullable Adapter adapter;

    /** {@code peer} gives the provider for local traffic as it is at the moment, or null if there is none or it is off. */
    EfaDevice(
            Info offer,
            Adapters adapters,
            AdapterInfo info,
            EfaSettings settings,
            Supplier<@Nullable FabricProvider> peer) {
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
        return 0;
    }

    @Override
    public @Nullable Registration register(HostBuffer buffer, long offset, long length, Set<Access> access) {
        return adapter().register(buffer, offset, length, access);
    }

    @Override
    public Transport openTransport(TransportHost host) {
        throw new FabricException(ErrorCode.NOT_SUPPORTED, offer + " has no reliable endpoints");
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
