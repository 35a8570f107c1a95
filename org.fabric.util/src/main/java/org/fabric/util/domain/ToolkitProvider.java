package org.fabric.util.domain;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.fabric.api.Capability;
import org.fabric.api.DeviceRuntime;
import org.fabric.api.EndpointSnapshot;
import org.fabric.api.EndpointType;
import org.fabric.api.ErrorCode;
import org.fabric.api.Fabric;
import org.fabric.api.FabricException;
import org.fabric.api.FabricProvider;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.api.Offers;
import org.fabric.api.PeerOwner;
import org.fabric.api.PeerTransport;
import org.fabric.api.Settings;
import org.fabric.util.endpoint.Transport;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.endpoint.front.EndpointHost;
import org.fabric.util.hmem.DeviceMemory;
import org.fabric.util.peer.PeerPath;
import org.fabric.util.progress.Internal;
import org.fabric.util.settings.ToolkitSettings;
import org.jspecify.annotations.Nullable;

/** The base of a provider. It keeps track of what is open, so that {@link #stop()} leaves nothing behind. */
public abstract class ToolkitProvider implements FabricProvider {
    private final Map<Object, Consumer<String>> closers = new LinkedHashMap<>();
    private boolean stopped;

    /** For subclasses. */
    protected ToolkitProvider() {}

    /** Reads the provider's settings, and returns what opens the device for an entry of a new fabric. */
    protected abstract Function<Info, Device> devices(Settings settings);

    /**
     * Returns whether its entries get {@code FI_HMEM}. Its transports must then reach memory only through {@code Payload}'s
     * copies, and look at {@code Payload.hasFailed()} before they pass on more than 16 KiB or confirm a peer's access.
     */
    protected boolean carriesDeviceMemory() {
        return false;
    }

    /** Returns whether its endpoints of a type serve regions only through their network device, and never in software. */
    protected boolean servesRegionsOnlyByDevice(EndpointType type) {
        return false;
    }

    @Override
    public final Offers offers(Hints hints, Settings settings, DeviceRuntime devices) {
        Offers offers = offers(hints, settings);
        if (!carriesDeviceMemory() || offers.entries().isEmpty()) {
            return offers;
        }
        List<Info> entries = new ArrayList<>();
        Map<String, Boolean> registering = new HashMap<>();
        for (Info entry : offers.entries()) {
            Info twin = DeviceOffers.twinOf(entry);
            if (servesRegionsOnlyByDevice(entry.endpointType())
                    && DeviceOffers.wouldGetRegions(hints, entry)
                    && !registering.computeIfAbsent(entry.domainName(), name -> registers(twin, settings, devices))) {
                // Hints that only prefer device memory may need the regions more.
                entries.addAll(List.of(DeviceOffers.withoutRegions(twin), entry));
            } else {
                entries.add(twin);
            }
        }
        return Offers.of(entries);
    }

    @Override
    public final Fabric openFabric(Info info, Settings settings) {
        if (info.caps().contains(Capability.HMEM)) {
            throw new FabricException(ErrorCode.NOT_SUPPORTED, info + " cannot have FI_HMEM now");
        }
        return open(info, settings, null);
    }

    @Override
    public final Fabric openFabric(Info info, Settings settings, DeviceRuntime devices) {
        return carriesDeviceMemory() ? open(info, settings, DeviceMemory.of(devices)) : openFabric(info, settings);
    }

    private boolean registers(Info twin, Settings settings, DeviceRuntime devices) {
        try (Fabric fabric = openFabric(twin, settings, devices)) {
            return DeviceOffers.registers(fabric, twin);
        }
    }

    private Fabric open(Info info, Settings settings, @Nullable DeviceMemory deviceMemory) {
        if (!info.provider().split(";", -1)[0].equals(name())) {
            throw FabricException.invalid("%s is not an entry of provider %s", info, name());
        }
        ToolkitFabric fabric =
                new ToolkitFabric(info, ToolkitSettings.from(settings), devices(settings), deviceMemory, this::forget);
        track(fabric, fabric::close);
        return fabric;
    }

    @Override
    public final List<EndpointSnapshot> endpoints() {
        List<Object> open;
        synchronized (closers) {
            open = List.copyOf(closers.keySet());
        }
        return open.stream()
                .flatMap(object -> object instanceof ToolkitFabric fabric ? fabric.domains().stream() : Stream.empty())
                .flatMap(domain -> domain.endpoints().stream())
                .toList();
    }

    /** Adds a transport of this provider to another provider's endpoint, for {@link #openPeer}. */
    @Internal
    protected final PeerTransport attach(PeerOwner owner, Function<TransportHost, Transport> factory) {
        if (!(owner instanceof EndpointHost host)) {
            throw new FabricException(
                    ErrorCode.NOT_SUPPORTED,
                    "provider " + name() + " works only for endpoints that are built on org.fabric.util");
        }
        host.engine().lock();
        try {
            PeerPath path = host.attach(factory, this::forget);
            try {
                track(path, path::close);
            } catch (FabricException e) {
                path.close();
                throw e;
            }
            return path;
        } finally {
            host.engine().unlock();
        }
    }

    /** Closes everything that the provider has open, and refuses to open more. Call it when the bundle stops. */
    protected final void stop() {
        List<Consumer<String>> open;
        synchronized (closers) {
            stopped = true;
            open = List.copyOf(closers.values());
        }
        open.forEach(closer -> closer.accept("provider " + name() + " was stopped"));
    }

    private void track(Object object, Consumer<String> closer) {
        synchronized (closers) {
            if (stopped) {
                throw new FabricException(ErrorCode.NO_DEVICE, "provider " + name() + " was stopped");
            }
            closers.put(object, closer);
        }
    }

    private void forget(Object object) {
        synchronized (closers) {
            closers.remove(object);
        }
    }
}
