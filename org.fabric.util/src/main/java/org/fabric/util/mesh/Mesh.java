package org.fabric.util.mesh;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.fabric.api.Address;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.util.address.PeerEntry;
import org.fabric.util.address.ToolkitAddressVector;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.inet.Secrets;
import org.fabric.util.inet.SocketAddresses;
import org.fabric.util.mesh.Link.State;
import org.fabric.util.progress.Driver;
import org.fabric.util.progress.ResponseDeadline;
import org.jspecify.annotations.Nullable;

/**
 * The links of one endpoint: at most one for each peer, made when either side first needs it. The engine's lock must be
 * held.
 *
 * <p>When two endpoints dial each other at once, the attempt from the higher address wins, as in libfabric. Nothing is
 * sent on a connection before it has won, so nothing is lost or reordered.
 *
 * <p>Requests and answers carry a <i>token</i>, which for libfabric is the process id. A request from a connected peer
 * is a late loser of that race if it has the connection's token. {@link Authenticator} decides on all others.
 *
 * @param <L> the provider's links
 */
public final class Mesh<L extends Link> {
    private static final long FIRST_PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(10);
    private static final long LONGEST_PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

    private final TransportHost host;
    private final Function<Source, L> factory;
    private final Map<Source, L> bySource = new HashMap<>();
    private final Map<Address, L> byAddress = new HashMap<>();
    private final Authenticator<L> authenticator;
    private final Insertions insertions = new Insertions();
    private final List<L> twins = new ArrayList<>();
    private final List<Link> unfinished = new ArrayList<>();

    /** No later than the first time at which an unfinished link needs attention. */
    private long dueNanos;

    /** A shortage has been reported, and no call back has succeeded since. */
    private boolean starved;

    /** Creates a mesh for an endpoint whose address is from {@link Secrets#forEndpoint}. The factory only makes an object. */
    public Mesh(TransportHost host, Function<Source, L> factory) {
        this.host = host;
        this.factory = factory;
        authenticator = new Authenticator<>(this, host.engine().settings().connectNanos());
    }

    /** Returns the link to a source that has not failed, for {@code Transport.route}. */
    public L link(Source source) {
        L link = bySource.computeIfAbsent(source, factory);
        byAddress.put(source.address(), link);
        return link;
    }

    /** Returns a snapshot of the links that have not ended. */
    public List<L> links() {
        List<L> links = new ArrayList<>(bySource.values());
        links.addAll(twins);
        return links;
    }

    /** Takes a caller's request, which it accepts or rejects now or later. */
    public void request(ConnectRequest<L> request) {
        host.vector().addListener(insertions);
        authenticator.request(request, host.engine().clock().nanoTime());
    }

    /** Returns how many requests wait for an insertion or a call back. */
    public int waitingRequests() {
        return authenticator.waitingCount();
    }

    /**
     * Reports that the peer's host has taken a link's request or acceptance. A peer that does not poll is slow and not
     * dead, so the link's time stands still until the next report. Meanwhile the provider must notice a death itself.
     */
    public void reached(Link link) {
        link.attemptArrived = true;
        if (!link.reached && (link.wanted || link.callsBack != null || link.state == State.ACCEPTING)) {
            link.reached = true;
            link.reachedNanos = host.engine().clock().nanoTime();
        }
    }

    /**
     * Reports the credentials, if any, with which a link's request was accepted. Report {@link #established} next.
     *
     * @return false if they are not those of the endpoint that was inserted; the link has then failed
     */
    public boolean accepted(Link link, @Nullable Credentials shown) {
        if (!link.mayBe(shown)) {
            failStale(link);
            return false;
        }
        link.peerIdentity = shown == null ? 0 : shown.identity();
        return true;
    }

    /**
     * Reports that a link's request was rejected, and that the link has dropped its attempt.
     *
     * @param why null if libfabric has rejected it in favour of its own
     */
    public void rejected(Link link, @Nullable Rejection why) {
        if (link.state != State.DIALING) {
            return;
        }
        if (why != null && why.hasReasonOf(Rejection.OTHER_ENDPOINT)) {
            failStale(link);
            return;
        }
        if (why != null && why.hasReasonOf(Rejection.NO_CALL_BACK)) {
            fail(link, noCallBack(link));
            return;
        }
        deferred(link);
        link.callsBack = null;
        link.rejection = why;
        link.rejectedByLibfabric = why == null;
        authenticator.review(link.source.address());
        if (link.state == State.DEFERRED && !link.wanted) {
            fail(link, Failure.canceled("it has not called"));
        }
    }

    /** Reports that nothing listens at a link's address, or that there is no way there, and that the link has dropped its attempt. */
    public void unreachable(Link link, Failure why) {
        deferred(link);
        if (!authenticator.takeAtItsWord(link.source.address())) {
            authenticator.dismiss(link.source.address(), Rejection.NO_CALL_BACK);
            fail(link, why);
        }
    }

    /**
     * Drops an attempt that may only wait for the peer's call back, for which there is no descriptor. The call back
     * then takes its place, or else it dials again. Returns whether there was one.
     */
    public boolean yieldAttempt() {
        for (Link link : unfinished) {
            if (link.state == State.DIALING
                    && link.wanted
                    && link.attemptArrived
                    && !link.source.address().equals(host.address())) {
                link.hangUp();
                deferred(link);
                return true;
            }
        }
        return false;
    }

    /** Reports that a link's connection stands, with the token that the peer gave in its request or its answer. */
    public void established(Link link, long token) {
        if (link.state != State.ENDED) {
            link.peerToken = token;
            link.state = State.ESTABLISHED;
            link.callsBack = null;
            link.source().answered();
            unfinished.remove(link);
            host.vector().addListener(insertions);
            authenticator.dismiss(link.source.address(), Rejection.BUSY);
            host.eased();
        }
    }

    /** Reports that an attempt has broken in a way that may pass, and that the link has dropped it. It dials again. */
    public void deferred(Link link) {
        if (link.state == State.DIALING) {
            resumeClock(link);
            link.state = State.DEFERRED;
            link.pauseNanos = Math.min(LONGEST_PAUSE_NANOS, Math.max(FIRST_PAUSE_NANOS, 2 * link.pauseNanos));
            link.redialNanos = host.engine().clock().nanoTime() + link.pauseNanos;
            wakeBy(link.redialNanos);
        }
    }

    /**
     * Reports that an accepted request has not led to a connection, and that the link has dropped it. The peer may
     * live, so the link dials if this end has asked for it, and otherwise goes without failing its source.
     */
    public void withdrawn(Link link) {
        if (link.wanted) {
            redial(link);
        } else {
            abandon(link, Failure.canceled("the peer withdrew its request"));
        }
    }

    /** Releases a link, unless it has ended, and fails its source. Deliver what the peer had fully sent first. */
    public void fail(Link link, Failure why) {
        if (link.isDialing() && !link.wanted) {
            abandon(link, why);
            authenticator.dismiss(link.source.address(), Rejection.BUSY);
        } else {
            end(link, why);
        }
    }

    /** Dials again and gives up where that is due, for {@link Driver#tick}. */
    public int tick(long nanoTime) {
        int work = authenticator.tick(nanoTime);
        if (unfinished.isEmpty() || nanoTime - dueNanos < 0) {
            return work;
        }
        dueNanos = nanoTime + host.engine().settings().connectNanos();
        List.copyOf(unfinished).forEach(link -> attend(link, nanoTime));
        return 1;
    }

    /** Returns the time until {@link #tick} has work, for {@link Driver#prepareToSleep()}. */
    public long prepareToSleep() {
        long now = host.engine().clock().nanoTime();
        return Math.min(
                authenticator.nanosLeft(now), unfinished.isEmpty() ? Driver.FOREVER : Math.max(0, dueNanos - now));
    }

    /** Releases every link, as the endpoint closes. */
    public void close(Failure why) {
        host.vector().removeListener(insertions);
        authenticator.close();
        links().forEach(link -> release(link, why));
    }

    void connect(Link link) {
        link.wanted = true;
        if (link.state == State.DIALING && link.attemptArrived) {
            reached(link);
        } else if (link.state == State.IDLE) {
            enter(link, State.DIALING);
            try {
                link.dial();
            } catch (FabricException e) {
                forget(link);
                throw e;
            }
        }
    }

    @Nullable
    L find(Address address) {
        return byAddress.get(address);
    }

    String secret() {
        return Secrets.of(host.address());
    }

    int port() {
        return SocketAddresses.port(host.address());
    }

    String insertedSecret(Address address) {
        PeerEntry entry = inserted(address);
        return entry == null ? "" : Secrets.of(entry.address());
    }

    /** Returns whether an identity can be that of a peer which was inserted with this secret, or with none. */
    boolean fits(String secret, long identity) {
        return secret.isEmpty() || identity == Credentials.identity(secret, port());
    }

    /** Returns whether the application has inserted a caller, or still has operations for it. */
    boolean expects(Address from, @Nullable Credentials shown) {
        L link = find(from);
        if (link != null && link.wanted) {
            return link.mayBe(shown);
        }
        return inserted(from) != null && fits(insertedSecret(from), shown == null ? 0 : shown.identity());
    }

    /** Dials the address that a caller claims, and returns false if there are no resources for that now. */
    boolean callBack(ConnectRequest<L> request) {
        L link = link(host.source(request.from()));
        link.callsBack = request;
        link.calledAt = request.to();
        enter(link, State.DIALING);
        try {
            link.dial();
            starved = false;
        } catch (FabricException e) {
            abandon(link, Failure.of(e));
            if (!starved) {
                starved = true;
                String what = "cannot accept a connection from " + request.from() + " yet: " + e.getMessage();
                host.fault(null, new Failure(e.code(), what));
            }
        }
        return !starved;
    }

    /** Hears that a request has been rejected. A call back that nobody waits for any more has a deadline again. */
    void forgetRequest(ConnectRequest<L> request) {
        L link = find(request.from());
        if (link != null && request.equals(link.callsBack)) {
            link.callsBack = null;
            if (!link.wanted) {
                resumeClock(link);
            }
        }
    }

    void accept(L link, ConnectRequest<L> request) {
        if (link.state == State.DIALING) {
            link.hangUp();
        }
        Credentials shown = request.credentials();
        link.peerIdentity = shown == null ? 0 : shown.identity();
        link.peerToken = request.token();
        link.callsBack = null;
        resumeClock(link);
        enter(link, State.ACCEPTING);
        request.accept(link);
    }

    /** Makes the other end of a link on which the endpoint dials itself. */
    L twinOf(L dialer) {
        L twin = factory.apply(dialer.source);
        twin.twin = dialer;
        dialer.twin = twin;
        twins.add(twin);
        return twin;
    }

    void redial(Link link) {
        resumeClock(link);
        link.state = State.DIALING;
        link.attemptArrived = false;
        link.rejectedByLibfabric = false;
        try {
            link.dial();
        } catch (FabricException e) {
            fail(link, Failure.of(e));
        }
    }

    private @Nullable PeerEntry inserted(Address address) {
        PeerEntry entry = host.vector().find(address);
        return entry == null || entry.hasFailed() ? null : entry;
    }

    private void failStale(Link link) {
        end(
                link,
                new Failure(
                        ErrorCode.PEER_GONE,
                        "peer gone: " + link.source
                                + " is now another endpoint, which does not have the secret of the address that was inserted; get the peer's present address"));
    }

    private void end(Link link, Failure why) {
        if (link.state != State.ENDED) {
            release(link, why);
            if (link.twin != null) {
                end(link.twin, why);
            }
            host.fail(link.source, why);
            authenticator.reviewLater(link.source.address());
        }
    }

    /** Drops a link that only a caller's claim has made. That says nothing of a peer, but a stranger is forgotten. */
    private void abandon(Link link, Failure why) {
        release(link, why);
        if (inserted(link.source.address()) == null) {
            host.fail(link.source, why);
        }
    }

    private void resumeClock(Link link) {
        if (link.reached) {
            link.reached = false;
            ResponseDeadline deadline = requireNonNull(link.deadline);
            deadline.extend(host.engine().clock().nanoTime() - link.reachedNanos);
            wakeBy(deadline.endNanos());
        }
    }

    private Failure noCallBack(Link link) {
        return new Failure(
                ErrorCode.CONNECTION_REFUSED,
                link.source + " cannot call back to " + host.address().withoutSecret()
                        + " to verify this caller; open the firewall for that, or insert the whole text of its address,"
                        + " which ends with the secret");
    }

    private Failure overdue(Link link) {
        String limit =
                TimeUnit.NANOSECONDS.toMillis(host.engine().settings().connectNanos()) + " ms (FI_CONNECT_TIMEOUT_MS)";
        if (link.rejection != null && link.rejection.hasReasonOf(Rejection.NOT_INVITED)) {
            return new Failure(
                    ErrorCode.CONNECTION_REFUSED,
                    link.source
                            + " admits only callers that have its secret or that it has inserted, and has not inserted this one within "
                            + limit + "; insert the whole text of its address, which ends with the secret");
        }
        return Failure.peerGone(link.source.address(), "did not accept a connection within " + limit);
    }

    private void enter(Link link, State state) {
        if (link.state == State.IDLE) {
            link.deadline = new ResponseDeadline(
                    host.engine().settings().connectNanos(),
                    host.engine().clock().nanoTime());
            if (unfinished.isEmpty()) {
                dueNanos = link.deadline.endNanos();
            }
            unfinished.add(link);
        }
        link.state = state;
    }

    private void attend(Link link, long nanoTime) {
        if (link.reached || link.state == State.ESTABLISHED || link.state == State.ENDED) {
            return;
        }
        ResponseDeadline deadline = requireNonNull(link.deadline);
        if (deadline.hasRunOut(nanoTime)) {
            if (link.state == State.DIALING && link.isUnanswered()) {
                authenticator.dismiss(link.source.address(), Rejection.NO_CALL_BACK);
            }
            fail(link, overdue(link));
            return;
        }
        wakeBy(deadline.endNanos());
        if (link.state == State.DEFERRED && nanoTime - link.redialNanos >= 0) {
            redial(link);
        } else if (link.state == State.DEFERRED) {
            wakeBy(link.redialNanos);
        }
    }

    private void wakeBy(long nanoTime) {
        if (nanoTime - dueNanos < 0) {
            dueNanos = nanoTime;
        }
    }

    private void release(Link link, Failure why) {
        forget(link);
        link.release(why);
    }

    private void forget(Link link) {
        link.state = State.ENDED;
        unfinished.remove(link);
        byAddress.remove(link.source.address(), link);
        if (!bySource.remove(link.source, link)) {
            twins.remove(link);
        }
    }

    /** Listens from the first request or connection on, so that an endpoint which fails to open leaves nothing behind. */
    private final class Insertions implements ToolkitAddressVector.Listener {
        @Override
        public void inserted(PeerEntry peer) {
            if (authenticator.reviewLater(peer.address())) {
                host.engine().wakeWaiters();
            }
        }

        @Override
        public void inserting(Address address) {
            L link = find(address);
            if (link != null) {
                link.inserting();
            }
        }

        @Override
        public void removed(PeerEntry peer) {}

        @Override
        public boolean knowsStale(Address address) {
            L link = find(address);
            if (link == null || link.state != State.ESTABLISHED || fits(Secrets.of(address), link.peerIdentity)) {
                return false;
            }
            if (link.unverified) {
                failStale(link);
            }
            return !link.unverified;
        }
    }
}
