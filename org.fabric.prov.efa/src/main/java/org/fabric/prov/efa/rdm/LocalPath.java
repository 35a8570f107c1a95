package org.fabric.prov.efa.rdm;

import java.util.function.Supplier;
import org.fabric.prov.efa.device.RawAddress;
import org.fabric.util.endpoint.PeerPath;
import org.fabric.util.endpoint.Route;
import org.fabric.util.endpoint.Source;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The way to peers on this host, through a peer provider. */
final class LocalPath {
    private static final Logger LOG = LoggerFactory.getLogger(LocalPath.class);

    private final RdmTransport transport;
    private final Supplier<@Nullable PeerPath> opener;
    private @Nullable PeerPath path;
    private boolean used;

    LocalPath(RdmTransport transport, Supplier<@Nullable PeerPath> opener) {
        this.transport = transport;
        this.opener = opener;
    }

    /** The device reaches this host too, so the endpoint opens whatever happens here. */
    void open() {
        try {
            path = opener.get();
        } catch (RuntimeException | LinkageError e) {
            transport.count(Statistic.SHM_FAILURES);
            LOG.warn(
                    "{} reaches its own host through the device, as shm failed: {}", transport.address(), e.toString());
        }
    }

    /** Returns null where the device must be used. */
    @Nullable
    Route route(Source source, RawAddress address) {
        Route route = path != null && transport.adapter.isLocal(address.gid()) ? path.route(source) : null;
        used |= route != null;
        return route;
    }

    boolean isUsed() {
        return used;
    }
}
