package org.fabric.util.mesh;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.fabric.api.Address;

/** The connection requests that have arrived and have not been answered. */
final class PendingRequests<L extends Link> {
    /** Beyond this many, the oldest request makes room, those without an invitation first. Its caller dials again. */
    static final int MAX_COUNT = 1024;

    private final Consumer<ConnectRequest<L>> onRejection;
    // Both sets have the oldest first.
    private final Set<Claim<L>> all = new LinkedHashSet<>();
    private final Set<Claim<L>> uninvited = new LinkedHashSet<>();
    private final Map<Address, List<Claim<L>>> byAddress = new HashMap<>();
    /** The addresses whose claims may have become decidable. */
    private final Set<Address> changed = new LinkedHashSet<>();

    /** A request, seen as its caller's claim to be the endpoint at some address. */
    static final class Claim<L extends Link> {
        final ConnectRequest<L> request;
        /** Whether the caller needs no insertion, because it has the secret or the endpoint is public. */
        final boolean invited;

        /** Whether the caller can never come in, because it is libfabric and the endpoint has a shared key. */
        final boolean barred;

        final long arrivalNanos;

        Claim(ConnectRequest<L> request, boolean invited, boolean barred, long arrivalNanos) {
            this.barred = barred;
            this.request = request;
            this.invited = invited;
            this.arrivalNanos = arrivalNanos;
        }
    }

    /** The action runs just before a request is rejected. */
    PendingRequests(Consumer<ConnectRequest<L>> onRejection) {
        this.onRejection = onRejection;
    }

    void add(Claim<L> claim) {
        if (all.size() == MAX_COUNT) {
            reject((uninvited.isEmpty() ? all : uninvited).iterator().next(), Rejection.BUSY);
        }
        all.add(claim);
        if (!claim.invited) {
            uninvited.add(claim);
        }
        byAddress
                .computeIfAbsent(claim.request.from(), address -> new ArrayList<>(1))
                .add(claim);
    }

    /** Takes a claim out, and returns false if it had been answered already. */
    boolean remove(Claim<L> claim) {
        if (!all.remove(claim)) {
            return false;
        }
        uninvited.remove(claim);
        Address from = claim.request.from();
        List<Claim<L>> rivals = requireNonNull(byAddress.get(from));
        rivals.remove(claim);
        if (rivals.isEmpty()) {
            byAddress.remove(from);
            changed.remove(from);
        }
        return true;
    }

    boolean contains(Claim<L> claim) {
        return all.contains(claim);
    }

    int size() {
        return all.size();
    }

    /** Returns a snapshot of all claims. */
    List<Claim<L>> claims() {
        return List.copyOf(all);
    }

    /** Returns a snapshot of the claims to an address. */
    List<Claim<L>> claimsTo(Address address) {
        return List.copyOf(byAddress.getOrDefault(address, List.of()));
    }

    void reject(Claim<L> claim, Rejection why) {
        if (remove(claim)) {
            onRejection.accept(claim.request);
            claim.request.reject(why);
        }
    }

    /** Notes that the claims to an address must be decided again, and returns whether that is news. */
    boolean markChanged(Address address) {
        return byAddress.containsKey(address) && changed.add(address);
    }

    boolean hasChanges() {
        return !changed.isEmpty();
    }

    /** Returns the addresses that were marked, and clears the marks. */
    List<Address> takeChanges() {
        List<Address> addresses = List.copyOf(changed);
        changed.clear();
        return addresses;
    }
}
