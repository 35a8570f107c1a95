package org.fabric.util.domain;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.fabric.api.EndpointSnapshot;
import org.fabric.api.ErrorCode;
import org.fabric.api.Fabric;
import org.fabric.api.FabricException;
import org.fabric.api.FabricProvider;
import org.fabric.api.Info;
import org.fabric.api.PeerOwner;
import org.fabric.api.PeerTransport;
import org.fabric.api.Settings;
import org.fabric.util.endpoint.Transport;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.endpoint.front.EndpointHost;
import org.fabric.util.peer.PeerPath;
import org.fabric.util.progress.Internal;
import org.fabric.util.settings.ToolkitSettings;

/** The base of a provider. It keeps track of what is open, so that {@link #stop()} leaves nothing behind. */
public abstract class ToolkitProvider implements FabricProvider {
    private final Map<Object, Consumer<String>> closers = new LinkedHashMap<>();
    private boolean stopped;

    /** For subclasses. */
    protected ToolkitProvider() {}

    /** Reads the provider's settings, and returns what opens the device for an entry of a new fabric. */
    protected abstract Function<Info, Device> devices(Settings settings);

    @Override
    public final Fabric openFabric(Info info, Settings settings) {
        if (!info.provider().split(";", -1)[0].equals(name())) {
            throw FabricException.invalid("%s is not an entry of provider %s", info, name());
        }
        ToolkitFabric fabric = new ToolkitFabric(info, ToolkitSettings.from(settings), devices(settings), this::forget);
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
