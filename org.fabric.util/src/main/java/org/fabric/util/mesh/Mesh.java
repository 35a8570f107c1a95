package org.fabric.util.mesh;

import java.util.List;
import java.util.function.Function;
import java.util.function.ObjLongConsumer;
import java.util.function.Predicate;
import org.fabric.api.Address;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.PeerPolicy;
import org.fabric.util.endpoint.Route;
import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.inet.Secrets;
import org.fabric.util.inet.SocketAddresses;
import org.fabric.util.peer.LocalPath;
import org.fabric.util.progress.Clock;
import org.fabric.util.progress.Driver;
import org.jspecify.annotations.Nullable;

/**
 * The links of one endpoint: at most one for each peer, made when either side first needs it. A provider makes the
 * connections and reports here what becomes of them, and the mesh decides what each link does next. The engine's lock
 * must be held.
 *
 * <p>When two endpoints dial each other at once, the attempt from the higher address wins, as in libfabric. Nothing is
 * sent on a connection before it has won, so nothing is lost or reordered.
 *
 * <p>An endpoint that calls this one at several of its addresses takes it for several peers. So it gets a link for each,
 * and all but the first have {@linkplain TransportHost#secondarySource secondary sources}.
 *
 * <p>Requests and answers carry a <i>token</i>, a number that tells one endpoint from its successor at the same address.
 * libfabric uses its process id.
 *
 * @param <L> the provider's links
 */
public final class Mesh<L extends Link> implements Link.Owner {
    private final TransportHost host;
    private final Clock clock;
    private final long connectNanos;
    private final LinkTable<L> links;
    private final Identities identities;
    private final ConnectTimers timers;
    private final PendingRequests<L> requests = new PendingRequests<>(this::requestRejected);
    private final Connector<L> connector;
    private final LocalPeers local;
    private final Authenticator<L> authenticator;
    private final KeyCheck<L> keyCheck;

    /** It is null if the endpoint has no shared key. */
    private final @Nullable KeyExchange keys;
    /** It listens from the first request or connection on, so an endpoint that fails to open leaves nothing behind. */
    private final InsertionListener<L> insertions;

    /** Creates a mesh for an endpoint whose address is from {@link Secrets#forEndpoint}. The factory only makes an object. */
    public Mesh(TransportHost host, Function<Source, L> factory) {
        this.host = host;
        clock = host.engine().clock();
        connectNanos = host.engine().settings().connectNanos();
        links = new LinkTable<>(factory, host::address);
        identities = new Identities(host::address, host.vector());
        timers = new ConnectTimers(clock, connectNanos);
        local = new LocalPeers(host, links, identities);
        connector = new Connector<>(host, links, identities, timers, requests, local::has);
        authenticator = new Authenticator<>(links, identities, requests, connector, local::isCaller, connectNanos);
        keys = host.info()
                .authKey()
                .map(key -> new KeyExchange(key, host.info().provider()))
                .orElse(null);
        keyCheck = new KeyCheck<>(keys, authenticator, host::address);
        insertions = new InsertionListener<>(host.engine(), links, identities, requests, connector);
    }

    /**
     * Opens the path to endpoints on this host, for {@code Transport.start}.
     *
     * @param wildcard for an endpoint that listens at a wildcard, says which addresses that covers; otherwise null
     * @param eagerBytes see {@link PeerPolicy#eagerBytes}
     */
    public void start(LocalPath.Opener opener, @Nullable Predicate<Address> wildcard, int eagerBytes) {
        local.open(opener, wildcard, eagerBytes);
    }

    /** Returns the rules for that path, for {@code Transport.peerPolicy}. */
    public PeerPolicy peerPolicy() {
        return local;
    }

    /** Returns the best route to a source that has not failed, for {@code Transport.route}. */
    public Route route(Source source) {
        Route route = local.route(source);
        return route != null ? route : link(source);
    }

    /** Returns whether any peer is reached through shared memory. A quiet network should then cost a poll nothing. */
    public boolean hasLocalPeers() {
        return !local.isEmpty();
    }

    /** Reports the numbers of the local path, to which the provider adds its own prefix. */
    public void statistics(ObjLongConsumer<String> sink) {
        local.statistics(sink);
    }

    /** Returns the link to a source that has not failed and is not local. */
    public L link(Source source) {
        return links.link(source);
    }

    /** Returns the link to a source if there is one, for {@code Transport.linkTo}. */
    public @Nullable L find(Source source) {
        return links.find(source);
    }

    /** Returns a snapshot of the links that have not ended. */
    public List<L> links() {
        return links.snapshot();
    }

    @Override
    public void connect(Link link) {
        connector.connect(link);
    }

    @Override
    public Credentials credentials(Link link) {
        Credentials own = identities.credentials(link);
        if (keys == null) {
            return own;
        }
        return link.state == LinkState.ACCEPTING
                ? keys.acceptance(link, own)
                : keys.request(link, own, SocketAddresses.port(host.address()));
    }

    /** Takes a caller's request, which it accepts or rejects now or later. */
    public void request(ConnectRequest<L> request) {
        host.vector().addListener(insertions);
        keyCheck.request(request, clock.nanoTime());
    }

    /** Returns how many requests wait for an insertion or a call back. */
    public int waitingRequests() {
        return requests.size();
    }

    /** Returns how many requests have been kept out over the shared key. */
    public long deniedRequests() {
        return keyCheck.denied();
    }

    /**
     * Reports that the peer's host has taken a link's request or acceptance. A peer that does not poll is slow and not
     * dead, so the link's deadline is suspended until the next report. Meanwhile the provider must notice a death itself.
     */
    public void reached(Link link) {
        connector.reached(link);
    }

    /**
     * Reports the credentials, if any, with which a link's request was accepted. Report {@link #established} next.
     *
     * @return false if they are not those of the endpoint that was inserted, or do not prove the shared key; the link
     *     has then failed
     */
    public boolean accepted(Link link, @Nullable Credentials shown) {
        if (keys != null && !keys.isProven(link, shown)) {
            connector.fail(link, ConnectFailures.unproven(link));
            return false;
        }
        return connector.identify(link, shown);
    }

    /** Reports that a link's connection stands, with the token that the peer gave in its request or its answer. */
    public void established(Link link, long token) {
        if (link.state != LinkState.ENDED) {
            host.vector().addListener(insertions);
            connector.establish(link, token);
        }
    }

    /**
     * Reports that a link's request was rejected, and that the link has dropped its attempt.
     *
     * @param why null if libfabric has rejected it in favour of its own
     */
    public void rejected(Link link, @Nullable Rejection why) {
        if (!link.state.hasAttempt()) {
            return;
        }
        Rejection rejection = why == null ? Rejection.BY_LIBFABRIC : why;
        Failure denial =
                keys != null && why == null ? ConnectFailures.unproven(link) : ConnectFailures.ofKey(link, rejection);
        if (denial != null) {
            connector.fail(link, denial);
        } else if (keys != null && rejection.isChallenge() && keys.takeChallenge(link, rejection)) {
            connector.redial(link);
        } else if (rejection.hasReasonOf(Rejection.OTHER_ENDPOINT)) {
            connector.end(link, ConnectFailures.stale(link));
        } else if (rejection.hasReasonOf(Rejection.NO_CALL_BACK)) {
            connector.fail(link, ConnectFailures.noCallBack(link, host.address()));
        } else {
            connector.defer(link);
            link.callsBack = null;
            link.rejection = rejection;
            // The rejection may be the proof that a waiting request from that address lacked.
            authenticator.review(link.source.address());
            if (link.state == LinkState.DEFERRED && !link.wanted) {
                connector.fail(link, Failure.canceled("it has not called"));
            }
        }
    }

    /** Reports that nothing listens at a link's address, or that there is no way there, and that the link has dropped its attempt. */
    public void unreachable(Link link, Failure why) {
        connector.defer(link);
        if (!authenticator.acceptUnverified(link)) {
            connector.rejectClaims(link, Rejection.NO_CALL_BACK);
            connector.fail(link, why);
        }
    }

    /** Reports that an attempt has broken in a way that may pass, and that the link has dropped it. It dials again. */
    public void deferred(Link link) {
        connector.defer(link);
    }

    /**
     * Reports that an accepted request has not led to a connection, and that the link has dropped it. The peer may still
     * live. So a link that the application has used dials, and any other goes without failing an inserted peer.
     */
    public void withdrawn(Link link) {
        connector.withdrawn(link);
    }

    /** Releases a link, unless it has ended, and fails its source. Deliver what the peer had fully sent first. */
    public void fail(Link link, Failure why) {
        connector.fail(link, why);
    }

    /** Ends the link to a source, if there is one, for {@code Transport.evict}. */
    public void evict(Source source, Failure why) {
        L link = links.find(source);
        if (link != null) {
            connector.end(link, why);
        }
    }

    /**
     * Frees a descriptor for a peer's call back, by dropping an attempt that may only be waiting for that call. The call
     * back then takes the attempt's place, or else the link dials again. Returns whether there was such an attempt.
     */
    public boolean yieldAttempt() {
        for (Link link : timers.links()) {
            if (link.state == LinkState.REQUESTED
                    && link.wanted
                    && !link.source.address().equals(host.address())) {
                link.hangUp();
                connector.defer(link);
                return true;
            }
        }
        return false;
    }

    /** Dials again and gives up where that is due, for {@link Driver#tick}. */
    public int tick(long nanoTime) {
        int work = authenticator.tick(nanoTime);
        // The method references below are objects, which an idle poll must not allocate.
        return timers.nanosLeft(nanoTime) > 0 ? work : work + timers.tick(nanoTime, this::giveUp, connector::redial);
    }

    /** Returns the time until {@link #tick} has work, for {@link Driver#prepareToSleep()}. */
    public long prepareToSleep() {
        long now = clock.nanoTime();
        return Math.min(authenticator.nanosLeft(now), timers.nanosLeft(now));
    }

    /** Rejects every request and releases every link, as the endpoint closes. */
    public void close(Failure why) {
        host.vector().removeListener(insertions);
        local.close();
        requests.claims().forEach(claim -> requests.reject(claim, Rejection.BUSY));
        links.snapshot().forEach(link -> connector.release(link, why));
    }

    private void giveUp(Link link) {
        if (link.state.hasAttempt() && link.isUnanswered()) {
            connector.rejectClaims(link, Rejection.NO_CALL_BACK);
        }
        connector.fail(link, ConnectFailures.overdue(link, connectNanos));
    }

    /** A call back that nobody waits for any more has a deadline again. */
    private void requestRejected(ConnectRequest<L> request) {
        L link = links.find(request);
        if (link != null && request.equals(link.callsBack)) {
            link.callsBack = null;
            if (!link.wanted) {
                timers.resume(link);
            }
        }
    }
}
