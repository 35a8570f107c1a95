package org.fabric.util.mesh;

import java.util.function.Predicate;
import org.fabric.api.FabricException;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.mesh.PendingRequests.Claim;
import org.jspecify.annotations.Nullable;

/** Moves links from one {@link LinkState} to the next. No other class changes a link's state. */
final class Connector<L extends Link> {
    private final TransportHost host;
    private final LinkTable<L> links;
    private final Identities identities;
    private final ConnectTimers timers;
    private final PendingRequests<L> requests;
    private final Predicate<Source> isLocal;
    /** Whether a shortage has been reported, with no successful call back since. */
    private boolean starved;

    Connector(
            TransportHost host,
            LinkTable<L> links,
            Identities identities,
            ConnectTimers timers,
            PendingRequests<L> requests,
            Predicate<Source> isLocal) {
        this.host = host;
        this.links = links;
        this.identities = identities;
        this.timers = timers;
        this.requests = requests;
        this.isLocal = isLocal;
    }

    /** See {@link Link.Owner#connect}. */
    void connect(Link link) {
        link.wanted = true;
        if (link.state == LinkState.REQUESTED) {
            timers.suspend(link);
        } else if (link.state == LinkState.IDLE) {
            enter(link, LinkState.DIALING);
            try {
                link.dial();
            } catch (FabricException e) {
                forget(link);
                throw e;
            }
        }
    }

    /** Dials the address that a caller claims, and returns false if there are no resources for that now. */
    boolean callBack(ConnectRequest<L> request) {
        L link = linkFor(request);
        link.callsBack = request;
        link.calledAt = request.to();
        enter(link, LinkState.DIALING);
        try {
            link.dial();
            starved = false;
        } catch (FabricException e) {
            abandon(link, Failure.of(e));
            if (!starved) {
                starved = true;
                host.fault(null, ConnectFailures.shortage(request.from(), e));
            }
        }
        return !starved;
    }

    void redial(Link link) {
        enter(link, LinkState.DIALING);
        if (Rejection.BY_LIBFABRIC.equals(link.rejection)) {
            link.rejection = null;
        }
        try {
            link.dial();
        } catch (FabricException e) {
            fail(link, Failure.of(e));
        }
    }

    /** See {@link Mesh#reached}. A call back that nobody waits for any more keeps its deadline. */
    void reached(Link link) {
        if (link.state == LinkState.DIALING) {
            link.state = LinkState.REQUESTED;
        }
        if (link.wanted || link.callsBack != null || link.state == LinkState.ACCEPTING) {
            timers.suspend(link);
        }
    }

    /** See {@link Mesh#deferred}. */
    void defer(Link link) {
        if (link.state.hasAttempt()) {
            link.state = LinkState.DEFERRED;
            timers.backOff(link);
        }
    }

    /** Checks the peer's credentials, and fails the link if they are not those of the endpoint that was inserted. */
    boolean identify(Link link, @Nullable Credentials shown) {
        if (!identities.fit(link, shown)) {
            end(link, ConnectFailures.stale(link));
            return false;
        }
        link.peerIdentity = Credentials.identityIn(shown);
        return true;
    }

    /** Accepts the peer's request in place of the link's own attempt. */
    void accept(L link, ConnectRequest<L> request) {
        if (link.state.hasAttempt()) {
            link.hangUp();
        }
        link.peerIdentity = Credentials.identityIn(request.credentials());
        link.peerToken = request.token();
        link.calledAt = request.to();
        link.callsBack = null;
        enter(link, LinkState.ACCEPTING);
        request.accept(link);
    }

    /** See {@link Mesh#withdrawn}. */
    void withdrawn(Link link) {
        if (link.wanted) {
            redial(link);
        } else {
            abandon(link, Failure.canceled("the peer withdrew its request"));
        }
    }

    void establish(Link link, long peerToken) {
        link.peerToken = peerToken;
        link.state = LinkState.ESTABLISHED;
        link.callsBack = null;
        link.source.answered();
        timers.stop(link);
        rejectClaims(link, Rejection.BUSY);
        host.eased();
    }

    /** See {@link Mesh#fail}. */
    void fail(Link link, Failure why) {
        if (link.state.isCalling() && !link.wanted) {
            abandon(link, why);
            rejectClaims(link, Rejection.BUSY);
        } else {
            end(link, why);
        }
    }

    /** Releases a link and fails its source, unless it has ended. A successor's request may then be accepted. */
    void end(Link link, Failure why) {
        if (link.state != LinkState.ENDED) {
            release(link, why);
            if (link.twin != null) {
                end(link.twin, why);
            }
            host.fail(link.source, why);
            requests.markChanged(link.source.address());
        }
    }

    /** Rejects the requests from a link's address, but for those that are the concern of another link to it. */
    void rejectClaims(Link link, Rejection why) {
        for (Claim<L> claim : requests.claimsTo(link.source.address())) {
            L other = links.find(claim.request);
            if (other == null || other.equals(link) || links.isForAnotherAddress(claim.request, other)) {
                requests.reject(claim, why);
            }
        }
    }

    /** Releases a link, and leaves its source alone. */
    void release(Link link, Failure why) {
        forget(link);
        link.release(why);
    }

    private L linkFor(ConnectRequest<L> request) {
        L link = links.find(request);
        if (link != null && !links.isForAnotherAddress(request, link)) {
            return link;
        }
        Source first = host.source(request.from());
        return links.link(links.find(first) != null || isLocal.test(first) ? host.secondarySource(first) : first);
    }

    /** Drops a link that only a caller's claim has made. That proves nothing about an inserted peer, which lives on. */
    private void abandon(Link link, Failure why) {
        release(link, why);
        if (link.source.isSecondary() || identities.inserted(link.source.address()) == null) {
            host.fail(link.source, why);
        }
    }

    /** Starts an attempt in either direction. One deadline covers all of a link's attempts. */
    private void enter(Link link, LinkState state) {
        boolean first = link.state == LinkState.IDLE;
        link.state = state;
        if (first) {
            timers.start(link);
        } else {
            timers.resume(link);
        }
    }

    private void forget(Link link) {
        link.state = LinkState.ENDED;
        timers.stop(link);
        links.remove(link);
    }
}
