package org.fabric.util.endpoint.source;

import static java.util.Objects.requireNonNull;

import org.fabric.api.Address;
import org.fabric.api.Peer;
import org.fabric.util.address.PeerEntry;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Route;
import org.fabric.util.endpoint.Source;
import org.jspecify.annotations.Nullable;

/** The one implementation of {@link Source}: its ties to a peer and a route, and what is pending for it. */
public final class SourceState extends Source {
    /** How many tickets a source has. */
    private static final int TICKETS = 1 << 16;

    final Sources owner;
    private final Address address;
    long incarnation;
    boolean inContact;
    boolean secondary;

    @Nullable
    PeerEntry peer;

    /** The peer that stands for it while it is not inserted. It is made for the first message that is received. */
    @Nullable
    PeerEntry stranger;

    /** Whether the application has named its {@link #stranger} in a call. */
    boolean strangerUsed;

    /** Its {@link #peer} if it has one, and otherwise its {@link #stranger}. */
    @Nullable
    PeerEntry sender;

    boolean evicted;

    /** It is null until one of the two ends has removed the other. */
    @Nullable
    Parting parting;

    /** Why transmits fail although the source has not failed yet. */
    @Nullable
    Failure closure;

    @Nullable
    Failure failure;

    @Nullable
    Route route;

    /** A dead endpoint that has left messages. The peer stands for that one, unless a successor answers. */
    @Nullable
    SourceState predecessor;

    private int pendingTransmits;
    private int waiters;
    private boolean watched;
    private int waitingMessages;
    private long waitingBytes;

    // For a source that is reached by a peer path.
    private boolean hasTickets;
    private boolean leftPeerPath;
    private long firstTicket;
    private long smallArrivals;
    private long prefetchedBytes;

    SourceState(Sources owner, Address address) {
        this.owner = owner;
        this.address = address.withoutSecret();
    }

    @Override
    public Address address() {
        return address;
    }

    @Override
    public long incarnation() {
        return incarnation;
    }

    @Override
    public void identify(long found) {
        incarnation = found;
        if (predecessor != null && predecessor.incarnation != found) {
            answered();
        }
        if (peer != null) {
            peer.identify(found);
        }
    }

    @Override
    public void answered() {
        predecessor = null;
    }

    @Override
    public boolean isSecondary() {
        return secondary;
    }

    /** Returns null unless the application has inserted it. */
    public @Nullable Peer peer() {
        return peer;
    }

    /** Returns the peer that its messages come from, or null where the endpoint cannot tell strangers apart. */
    public @Nullable Peer sender() {
        return sender != null ? sender : owner.introduce(this);
    }

    /** Returns whether {@link #sender()} would give this peer without making one. */
    @SuppressWarnings("ReferenceEquality")
    public boolean hasSender(@Nullable Peer expected) {
        return sender != null && sender == expected;
    }

    /** Returns the peer by which the application addresses it, if there is one. */
    public @Nullable Peer target() {
        return peer != null || strangerUsed ? sender : null;
    }

    public boolean isEvicted() {
        return evicted;
    }

    /** Returns its route once that has made contact, and until the source fails. */
    public @Nullable Route route() {
        return route;
    }

    public @Nullable Failure failure() {
        return failure;
    }

    @Override
    public boolean hasFailed() {
        return failure != null;
    }

    /** Returns why a transmit fails, for a source that has been reached and has no route. */
    public Failure whyNoRoute() {
        return requireNonNull(failure != null ? failure : closure);
    }

    /** Makes new transmits fail, and lets those that were accepted go on. */
    public void closeToTransmits(Failure why) {
        closure = why;
        route = null;
    }

    /** Returns whether it waits for the other end to close the connection, or to say that it stays. */
    boolean isClosing() {
        return parting != null && parting.isClosing();
    }

    public int pendingTransmits() {
        return pendingTransmits;
    }

    public void countTransmits(int change) {
        pendingTransmits += change;
    }

    @Override
    public boolean isAwaited() {
        return waiters > 0;
    }

    public void addWaiter() {
        if (waiters++ == 0 && route != null) {
            route.awaited();
        }
    }

    public void removeWaiter() {
        waiters--;
    }

    /** The application's wait for its failure counts as one waiter. */
    void setWatched(boolean isWatched) {
        if (isWatched && !watched) {
            addWaiter();
        } else if (watched && !isWatched) {
            removeWaiter();
        }
        watched = isWatched;
    }

    @Override
    public int waitingMessages() {
        return waitingMessages;
    }

    @Override
    public long waitingBytes() {
        return waitingBytes;
    }

    /** Counts unexpected messages of this size, or with a negative number stops counting them. */
    public void countWaiting(int messages, int bytesEach) {
        waitingMessages += messages;
        waitingBytes += (long) messages * bytesEach;
    }

    @Override
    public void reserveTickets(long first) {
        hasTickets = true;
        firstTicket = first;
    }

    /** Returns whether it has ever sent by a peer path. */
    public boolean hasTickets() {
        return hasTickets;
    }

    public boolean isTicket(long tag) {
        return hasTickets && Long.compareUnsigned(tag - firstTicket, TICKETS) < 0;
    }

    /** Returns how many of its small messages have been taken, by any path, since it has had tickets. */
    public long smallArrivals() {
        return smallArrivals;
    }

    /** Returns the memory that holds its messages which were fetched before their receives came. */
    public long prefetchedBytes() {
        return prefetchedBytes;
    }

    public void countPrefetched(long bytes) {
        prefetchedBytes += bytes;
    }

    public void countSmallArrivals(int count) {
        smallArrivals += count;
    }

    @Override
    public boolean hasLeftPeerPath() {
        return leftPeerPath;
    }

    /** Drops its route, so that the next contact is by the owner's transport. */
    public void leavePeerPath() {
        if (parting != null) {
            parting.restart();
        }
        route = null;
        leftPeerPath = true;
    }

    @Override
    public String toString() {
        return address.toString();
    }
}
