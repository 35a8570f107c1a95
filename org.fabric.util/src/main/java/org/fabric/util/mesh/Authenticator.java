package org.fabric.util.mesh;

import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.fabric.api.Address;
import org.fabric.util.inet.SocketAddresses;
import org.fabric.util.mesh.Link.State;
import org.fabric.util.progress.Driver;
import org.jspecify.annotations.Nullable;

/**
 * Decides which requests a {@link Mesh} accepts, and holds those that cannot be decided yet.
 *
 * <p><b>May the caller come in?</b> It may if the endpoint is public, if it shows the endpoint's secret, or if the
 * application has inserted it. Otherwise one of ours is told to try again, and libfabric, which would do so without a
 * pause, is left waiting.
 *
 * <p><b>Is it who it says?</b> The network shows only a caller's host, and its port is a claim. So the endpoint calls
 * back to that port, and believes only what it hears there:
 *
 * <ul>
 *   <li>One of ours finds its own token echoed, and accepts the call back in place of its request.
 *   <li>libfabric takes it for a simultaneous connect. It accepts, or else rejects, which shows that it is calling.
 *   <li>If both ends were dialling anyway, the higher one rejects, with a voucher by which its request is recognised.
 *   <li>If nothing can be reached there, as behind a firewall, a caller that needs no insertion is taken at its word.
 * </ul>
 *
 * A claim never ends a connection. A successor gets in once the provider has found the old connection dead.
 */
final class Authenticator<L extends Link> {
    /** Beyond this many, the oldest request makes room, first of those without the secret. Its caller dials again. */
    private static final int MAX_WAITING = 1024;

    private static final long SWEEP_NANOS = TimeUnit.MILLISECONDS.toNanos(250);

    /** Long enough for the kernel to repeat a lost first packet. */
    private static final long FIREWALL_NANOS = TimeUnit.MILLISECONDS.toNanos(1500);

    private final Mesh<L> mesh;
    private final long connectNanos;

    /** The oldest comes first. */
    private final List<Claim> waiting = new ArrayList<>();

    /** The addresses whose claims may have become decidable. */
    private final Set<Address> changed = new LinkedHashSet<>();

    private long sweepNanos;

    Authenticator(Mesh<L> mesh, long connectNanos) {
        this.mesh = mesh;
        this.connectNanos = connectNanos;
    }

    void request(ConnectRequest<L> request, long nanoTime) {
        Credentials shown = request.credentials();
        long invitation = shown == null ? 0 : shown.invitation();
        boolean invited = invitation == Credentials.invitation(mesh.secret(), SocketAddresses.port(request.from()));
        if (invitation != 0 && !invited) {
            request.reject(Rejection.OTHER_ENDPOINT);
            return;
        }
        if (waiting.size() == MAX_WAITING) {
            reject(waiting.stream().filter(claim -> !claim.invited).findFirst().orElse(waiting.get(0)), Rejection.BUSY);
        }
        if (waiting.isEmpty()) {
            sweepNanos = nanoTime + SWEEP_NANOS;
        }
        Claim claim = new Claim(request, invited, nanoTime);
        waiting.add(claim);
        decide(claim, true);
    }

    /** Decides again on the claims to an address. */
    void review(Address address) {
        claimsTo(address).forEach(claim -> decide(claim, false));
    }

    /** Has the next tick do so, and returns whether there are any. */
    boolean reviewLater(Address address) {
        return !claimsTo(address).isEmpty() && changed.add(address);
    }

    /** Rejects the claims to an address. */
    void dismiss(Address address, Rejection why) {
        claimsTo(address).forEach(claim -> reject(claim, why));
    }

    /** Accepts an invited caller whose address cannot be reached, and returns whether there was one. */
    boolean takeAtItsWord(Address address) {
        L link = mesh.find(address);
        for (Claim claim : claimsTo(address)) {
            if (link != null && claim.invited && link.mayBe(claim.request.credentials()) && !claim.request.hasLeft()) {
                link.unverified = true;
                accept(claim, link);
                return true;
            }
        }
        return false;
    }

    int waitingCount() {
        return waiting.size();
    }

    int tick(long nanoTime) {
        if (nanosLeft(nanoTime) > 0) {
            return 0;
        }
        List<Address> addresses = List.copyOf(changed);
        changed.clear();
        addresses.forEach(this::review);
        if (nanoTime - sweepNanos >= 0) {
            sweepNanos = nanoTime + SWEEP_NANOS;
            List.copyOf(waiting).forEach(claim -> sweep(claim, nanoTime));
        }
        return addresses.size();
    }

    long nanosLeft(long nanoTime) {
        return waiting.isEmpty() ? Driver.FOREVER : changed.isEmpty() ? Math.max(0, sweepNanos - nanoTime) : 0;
    }

    void close() {
        List.copyOf(waiting).forEach(claim -> reject(claim, Rejection.BUSY));
    }

    private void decide(Claim claim, boolean isNew) {
        if (claim.answered) {
            return;
        }
        ConnectRequest<L> request = claim.request;
        L link = mesh.find(request.from());
        if (request.hasLeft()) {
            reject(claim, Rejection.BUSY);
        } else if (request.from().equals(request.to())) {
            decideOwn(claim);
        } else if (link != null && link.isDialing() && isProven(request, link)) {
            acceptProven(claim, link);
        } else if (!claim.invited && !mesh.expects(request.from(), request.credentials())) {
            putOff(claim, Rejection.NOT_INVITED);
        } else if (link != null && link.isConnected()) {
            challenge(claim, link);
        } else {
            verify(claim, link, isNew);
        }
    }

    /** An endpoint that talks to itself knows its own token. */
    private void decideOwn(Claim claim) {
        L dialer = mesh.find(claim.request.from());
        if (dialer != null && dialer.isDialing() && dialer.twin == null && dialer.token() == claim.request.token()) {
            accept(claim, mesh.twinOf(dialer));
        } else {
            reject(claim, Rejection.BUSY);
        }
    }

    private boolean isProven(ConnectRequest<L> request, L link) {
        Credentials shown = request.credentials();
        if (shown != null) {
            return shown.echo() == link.token()
                    || (link.rejection != null && link.rejection.voucher == Credentials.voucher(request.token()));
        }
        // libfabric's rejection does not say which request is its own, so there must be no choice.
        return link.rejectedByLibfabric
                && outranks(request)
                && claimsTo(request.from()).stream()
                        .allMatch(other -> request.equals(other.request) || other.request.hasLeft());
    }

    private void acceptProven(Claim claim, L link) {
        if (mesh.accepted(link, claim.request.credentials())) {
            accept(claim, link);
        }
    }

    private void challenge(Claim claim, L link) {
        if (claim.request.token() == link.peerToken) {
            reject(claim, Rejection.BUSY);
            return;
        }
        link.challenged();
        if (link.state == State.ENDED) {
            decide(claim, true);
        } else {
            putOff(claim, Rejection.BUSY);
        }
    }

    private void verify(Claim claim, @Nullable L link, boolean isNew) {
        ConnectRequest<L> request = claim.request;
        Credentials shown = request.credentials();
        boolean callsBack = shown != null && shown.echo() != 0;
        if (link == null || !link.isDialing()) {
            // A call back that nobody here has caused comes from an endpoint that was lied to.
            if (callsBack || !mesh.callBack(request)) {
                reject(claim, Rejection.BUSY);
            }
            return;
        }
        if (callsBack || (!outranks(request) && !request.equals(link.callsBack))) {
            reject(claim, Rejection.busy(Credentials.voucher(link.token())));
        }
        if (isNew && link.state == State.DEFERRED) {
            mesh.redial(link);
        }
    }

    /** A caller waits for as long as the call back does, since it may only be paused. */
    private void sweep(Claim claim, long nanoTime) {
        if (claim.answered) {
            return;
        }
        L link = mesh.find(claim.request.from());
        long age = nanoTime - claim.arrivalNanos;
        if (claim.request.hasLeft() || (age >= connectNanos && (link == null || link.state != State.DIALING))) {
            reject(claim, Rejection.BUSY);
        } else if (link != null
                && link.state == State.DIALING
                && age >= Math.min(FIREWALL_NANOS, connectNanos / 2)
                && link.isUnanswered()) {
            takeAtItsWord(claim.request.from());
        }
    }

    private void putOff(Claim claim, Rejection why) {
        if (claim.request.credentials() != null) {
            reject(claim, why);
        }
    }

    private void accept(Claim claim, L link) {
        remove(claim);
        mesh.accept(link, claim.request);
    }

    private void reject(Claim claim, Rejection why) {
        if (!claim.answered) {
            remove(claim);
            mesh.forgetRequest(claim.request);
            claim.request.reject(why);
        }
    }

    private void remove(Claim claim) {
        claim.answered = true;
        waiting.remove(claim);
    }

    private List<Claim> claimsTo(Address address) {
        return waiting.stream()
                .filter(claim -> claim.request.from().equals(address))
                .toList();
    }

    private static boolean outranks(ConnectRequest<?> request) {
        return SocketAddresses.compare(request.from(), request.to()) > 0;
    }

    /** A request that has not been answered. It is invited if its caller needs no insertion. */
    private final class Claim {
        final ConnectRequest<L> request;
        final boolean invited;
        final long arrivalNanos;
        boolean answered;

        Claim(ConnectRequest<L> request, boolean invited, long arrivalNanos) {
            this.request = request;
            this.invited = invited;
            this.arrivalNanos = arrivalNanos;
        }
    }
}
