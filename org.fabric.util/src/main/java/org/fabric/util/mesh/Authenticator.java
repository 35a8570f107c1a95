package org.fabric.util.mesh;

import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import org.fabric.api.Address;
import org.fabric.util.inet.SocketAddresses;
import org.fabric.util.mesh.PendingRequests.Claim;
import org.fabric.util.progress.Driver;
import org.jspecify.annotations.Nullable;

/**
 * Decides which connection requests a {@link Mesh} accepts. It asks two questions, of callers that have
 * passed the {@link KeyExchange}.
 *
 * <p><b>May the caller come in?</b> It may if the endpoint is public, if it shows the endpoint's secret, or if the
 * application has inserted it. Any other caller of ours is told to try again. A libfabric caller would try again without
 * a pause, so its request is left waiting.
 *
 * <p><b>Is the caller who it says?</b> The network shows only the caller's host, and the port at which it listens is a
 * mere claim. So the endpoint calls back to that port, and believes only what it hears there:
 *
 * <ul>
 *   <li>One of our endpoints finds its own token echoed, and accepts the call back in place of its own request.
 *   <li>libfabric takes the call back for a simultaneous connect. It accepts, or it rejects, which shows that it is
 *       indeed calling.
 *   <li>If both ends were dialling anyway, the one with the higher address rejects. The rejection has a voucher by which
 *       the other recognises that end's request.
 *   <li>If nothing can be reached at that port, as behind a firewall, a caller that needs no insertion is trusted.
 * </ul>
 *
 * A claim never ends a connection. A successor gets in once the provider has found the old connection dead.
 */
final class Authenticator<L extends Link> {
    private static final long SWEEP_NANOS = TimeUnit.MILLISECONDS.toNanos(250);
    /** How long a call back may go unanswered. The kernel repeats a lost first packet within this time. */
    private static final long FIREWALL_NANOS = TimeUnit.MILLISECONDS.toNanos(1500);

    private final LinkTable<L> links;
    private final Identities identities;
    private final PendingRequests<L> requests;
    private final Connector<L> connector;
    private final Predicate<ConnectRequest<?>> isLocalPeer;
    private final long connectNanos;
    private long sweepNanos;

    Authenticator(
            LinkTable<L> links,
            Identities identities,
            PendingRequests<L> requests,
            Connector<L> connector,
            Predicate<ConnectRequest<?>> isLocalPeer,
            long connectNanos) {
        this.links = links;
        this.identities = identities;
        this.requests = requests;
        this.connector = connector;
        this.isLocalPeer = isLocalPeer;
        this.connectNanos = connectNanos;
    }

    void request(ConnectRequest<L> request, long nanoTime) {
        Credentials shown = request.credentials();
        long invitation = shown == null ? 0 : shown.invitation();
        boolean invited = invitation == identities.invitationOf(request.from());
        if (invitation != 0 && !invited) {
            request.reject(Rejection.OTHER_ENDPOINT);
            return;
        }
        Claim<L> claim = new Claim<>(request, invited, false, nanoTime);
        add(claim);
        decide(claim, true);
    }

    /** Leaves a libfabric caller waiting until its time is over, and never accepts it. */
    void bar(ConnectRequest<L> request, long nanoTime) {
        add(new Claim<>(request, false, true, nanoTime));
    }

    /** Decides again on the claims to an address. */
    void review(Address address) {
        requests.claimsTo(address).forEach(claim -> decide(claim, false));
    }

    /** Accepts an invited caller that a link cannot call back, and returns whether there was one. */
    boolean acceptUnverified(Link callBack) {
        for (Claim<L> claim : requests.claimsTo(callBack.source.address())) {
            ConnectRequest<L> request = claim.request;
            L link = links.find(request);
            if (link != null
                    && link.equals(callBack)
                    && claim.invited
                    && identities.fit(link, request.credentials())
                    && !request.hasLeft()) {
                link.unverified = true;
                accept(claim, link);
                return true;
            }
        }
        return false;
    }

    int tick(long nanoTime) {
        if (nanosLeft(nanoTime) > 0) {
            return 0;
        }
        List<Address> changed = requests.takeChanges();
        changed.forEach(this::review);
        if (nanoTime - sweepNanos >= 0) {
            sweepNanos = nanoTime + SWEEP_NANOS;
            requests.claims().forEach(claim -> sweep(claim, nanoTime));
        }
        return changed.size();
    }

    long nanosLeft(long nanoTime) {
        if (requests.size() == 0) {
            return Driver.FOREVER;
        }
        return requests.hasChanges() ? 0 : Math.max(0, sweepNanos - nanoTime);
    }

    private void add(Claim<L> claim) {
        if (requests.size() == 0) {
            sweepNanos = claim.arrivalNanos + SWEEP_NANOS;
        }
        requests.add(claim);
    }

    private void decide(Claim<L> claim, boolean isNew) {
        // The question may hand a local peer over, which dials it.
        boolean local = !claim.barred && isLocalPeer.test(claim.request);
        if (claim.barred || !requests.contains(claim)) {
            return;
        }
        ConnectRequest<L> request = claim.request;
        L link = links.find(request);
        if (request.hasLeft()) {
            requests.reject(claim, Rejection.BUSY);
        } else if (local) {
            putOff(claim, Rejection.BUSY);
        } else if (request.from().equals(request.to())) {
            decideOwn(claim, link);
        } else if (link != null && link.state.isCalling() && isProven(request, link)) {
            if (connector.identify(link, request.credentials())) {
                accept(claim, link);
            }
        } else if (!claim.invited && !isExpected(request, link)) {
            putOff(claim, Rejection.NOT_INVITED);
        } else if (link != null && link.state.isConnected()) {
            challenge(claim, link);
        } else {
            verify(claim, link, isNew);
        }
    }

    /** An endpoint that talks to itself knows its own token. */
    private void decideOwn(Claim<L> claim, @Nullable L dialer) {
        if (dialer != null
                && dialer.state.isCalling()
                && dialer.twin == null
                && dialer.token() == claim.request.token()) {
            accept(claim, links.addTwin(dialer));
        } else {
            requests.reject(claim, Rejection.BUSY);
        }
    }

    /** Returns whether a request is known to come from the endpoint that a link has dialled. */
    private boolean isProven(ConnectRequest<L> request, L link) {
        Credentials shown = request.credentials();
        if (shown != null) {
            return shown.echo() == link.token()
                    || (link.rejection != null && link.rejection.voucher == Credentials.voucher(request.token()));
        }
        // libfabric's rejection does not say which request is its own, so there must be only one that it can be.
        return Rejection.BY_LIBFABRIC.equals(link.rejection)
                && outranks(request)
                && requests.claimsTo(request.from()).stream()
                        .filter(other -> other.request.to().equals(request.to()))
                        .allMatch(other -> request.equals(other.request) || other.request.hasLeft());
    }

    /** Returns whether the application has inserted a caller, or still has operations for it. */
    private boolean isExpected(ConnectRequest<L> request, @Nullable L link) {
        if (link != null && link.wanted) {
            return identities.fit(link, request.credentials());
        }
        Address inserted = identities.inserted(request.from());
        return inserted != null && identities.fit(inserted, Credentials.identityIn(request.credentials()));
    }

    /**
     * Decides on a caller whose address has a connection. It is a late loser of the race for that, a successor, or the same
     * endpoint, which now calls another address of this one.
     */
    private void challenge(Claim<L> claim, L link) {
        if (claim.request.token() == link.peerToken) {
            requests.reject(claim, Rejection.BUSY);
            return;
        }
        link.challenged();
        if (link.state == LinkState.ENDED) {
            decide(claim, true);
        } else if (link.state == LinkState.ESTABLISHED && links.isForAnotherAddress(claim.request, link)) {
            verify(claim, null, true);
        } else {
            putOff(claim, Rejection.BUSY);
        }
    }

    /** Calls back, unless this end is calling that address already. */
    private void verify(Claim<L> claim, @Nullable L link, boolean isNew) {
        ConnectRequest<L> request = claim.request;
        Credentials shown = request.credentials();
        boolean isCallBack = shown != null && shown.echo() != 0;
        if (link == null || !link.state.isCalling()) {
            // A call back that this end has not caused comes from an endpoint that somebody has lied to.
            if (isCallBack || !connector.callBack(request)) {
                requests.reject(claim, Rejection.BUSY);
            }
            return;
        }
        if (isCallBack || (!outranks(request) && !request.equals(link.callsBack))) {
            requests.reject(claim, Rejection.busy(Credentials.voucher(link.token())));
        }
        if (isNew && link.state == LinkState.DEFERRED) {
            connector.redial(link);
        }
    }

    /** A request waits for as long as its call back does, because the caller may only be paused. */
    private void sweep(Claim<L> claim, long nanoTime) {
        if (!requests.contains(claim)) {
            return;
        }
        L link = links.find(claim.request);
        long age = nanoTime - claim.arrivalNanos;
        if (claim.request.hasLeft() || (age >= connectNanos && (link == null || !link.state.hasAttempt()))) {
            requests.reject(claim, Rejection.BUSY);
        } else if (link != null
                && link.state.hasAttempt()
                && age >= Math.min(FIREWALL_NANOS, connectNanos / 2)
                && link.isUnanswered()) {
            acceptUnverified(link);
        }
    }

    /** Tells a caller of ours to try again, and leaves a libfabric caller waiting. */
    private void putOff(Claim<L> claim, Rejection why) {
        if (claim.request.credentials() != null) {
            requests.reject(claim, why);
        }
    }

    private void accept(Claim<L> claim, L link) {
        requests.remove(claim);
        connector.accept(link, claim.request);
    }

    private static boolean outranks(ConnectRequest<?> request) {
        return SocketAddresses.compare(request.from(), request.to()) > 0;
    }
}
