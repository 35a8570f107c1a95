package org.fabric.prov.shm.protocol;

import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.prov.shm.connect.Connection;
import org.fabric.prov.shm.connect.Dialer;
import org.fabric.prov.shm.connect.LockFile;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Route;
import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.TransportHost;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Gives links their outbound channels, and decides what becomes of a link whose peer cannot be dialled. */
public final class LinkDialer {
    private static final Logger LOG = LoggerFactory.getLogger(LinkDialer.class);

    private final TransportHost host;
    private final Dialer dialer;
    private final Link.Owner owner;

    public LinkDialer(TransportHost host, Dialer dialer, Link.Owner owner) {
        this.host = host;
        this.dialer = dialer;
        this.owner = owner;
    }

    /** See {@link Route#connect}. */
    boolean connect(Link link) {
        try {
            return dial(link);
        } catch (FabricException e) {
            // The owner's path would need a descriptor too.
            if (!owner.hasOtherPath() || e.code() == ErrorCode.TOO_MANY_FILES) {
                link.closeIfUnused(e);
                throw e;
            }
            giveWay(link, Failure.of(e));
            return true;
        }
    }

    private boolean dial(Link link) {
        Source source = link.source();
        // In this order, the hello of any earlier owner of the address is known before the lock file is believed.
        LockFile lockFile = dialer.lookUp(source);
        if (!link.isOpenAfterAccepting()) {
            return true;
        }
        if (link.isDropped()) {
            link.end(Failure.peerGone(source.address(), "has dropped its connection"));
            return true;
        }
        Dialer.Outcome outcome = dialer.dial(source, lockFile, link.hasInbound());
        if (outcome instanceof Dialer.Connected connected) {
            open(link, connected.connection());
            source.identify(connected.incarnation());
        } else if (owner.hasOtherPath()) {
            giveWay(
                    link,
                    outcome instanceof Dialer.Failed failed ? failed.why() : Failure.canceled(source + " is busy"));
        } else if (outcome instanceof Dialer.Failed failed) {
            link.end(failed.why());
        } else {
            owner.retrySoon();
            return false;
        }
        return true;
    }

    private void open(Link link, Connection connection) {
        try {
            link.openOutbound(connection);
        } catch (RuntimeException | Error e) {
            connection.close(host.engine());
            throw e;
        }
    }

    /** Leaves a peer that cannot be dialled to the owner's path, unless the channel from it shows that it has gone. */
    private void giveWay(Link link, Failure why) {
        LOG.debug("{}: {}", host.address().withoutSecret(), why.message());
        link.check();
        link.handOver();
    }
}
