package org.fabric.util.peer;

import java.util.function.ObjLongConsumer;
import java.util.function.Predicate;
import org.fabric.api.Address;
import org.fabric.util.endpoint.Route;
import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.Transport;
import org.fabric.util.endpoint.TransportHost;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One endpoint's way to other endpoints on its own host. The owner's transport opens it in {@link Transport#start()},
 * and asks it first in {@link Transport#route}. The engine's lock must be held.
 */
public final class LocalPath {
    private static final Logger LOG = LoggerFactory.getLogger(LocalPath.class);

    private final Opener opener;
    private final Predicate<Address> isOnThisHost;
    private @Nullable PeerPath path;
    private long routes;
    private long failures;

    /** Adds a peer provider's transport to an endpoint. */
    @FunctionalInterface
    public interface Opener {
        /** For an owner that is set to reach its own host through its network. */
        Opener NONE = host -> null;

        /** Returns null if no provider can carry local traffic now. */
        @Nullable
        PeerPath open(TransportHost host);
    }

    /**
     * Creates a path that is not open yet.
     *
     * @param isOnThisHost says whether one of the owner's addresses belongs to this host
     */
    public LocalPath(Opener opener, Predicate<Address> isOnThisHost) {
        this.opener = opener;
        this.isOnThisHost = isOnThisHost;
    }

    /** Opens the path. A failure is only logged and counted, because the owner's network reaches this host too. */
    public void open(TransportHost host) {
        try {
            path = opener.open(host);
        } catch (RuntimeException | LinkageError e) {
            failures++;
            LOG.warn(
                    "{} reaches its own host through the device, as shm failed: {}",
                    host.address().withoutSecret(),
                    e.toString());
        }
    }

    /** Returns the local route to a source, or null if the owner must use its own network. */
    public @Nullable Route route(Source source) {
        Route route = path != null && isOnThisHost.test(source.address()) ? path.route(source) : null;
        if (route != null) {
            routes++;
        }
        return route;
    }

    /** Returns whether it has given out a route. The owner may then poll a quiet network less often. */
    public boolean isUsed() {
        return routes > 0;
    }

    /** Reports {@code routes.shm} and {@code shm.failures}, to which the owner adds its own prefix. */
    public void statistics(ObjLongConsumer<String> sink) {
        sink.accept("routes.shm", routes);
        sink.accept("shm.failures", failures);
    }
}
