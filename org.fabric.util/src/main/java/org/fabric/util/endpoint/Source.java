package org.fabric.util.endpoint;

import org.fabric.api.Address;
import org.fabric.util.address.PeerEntry;
import org.fabric.util.progress.Internal;
import org.jspecify.annotations.Nullable;

/**
 * Another endpoint, as this one knows it. A source is one incarnation: an endpoint that takes over an address is a new
 * one. It exists whether or not the application has inserted its address, so messages keep their sender and their order
 * across an insertion.
 */
public final class Source {
    final Sources owner;
    private final Address address;
    long incarnation;
    boolean inContact;

    @Nullable
    PeerEntry peer;

    @Nullable
    Failure failure;

    /** The route once it has made contact, and until the source fails. */
    @Nullable
    Route route;

    /** A dead endpoint that has left messages. The peer stands for that one, unless a successor answers. */
    @Nullable
    Source predecessor;

    /** Null until one of its large messages has matched a receive for any sender. */
    Transits.@Nullable Sender transits;

    int leftovers;

    // See Resumptions.
    long smallArrivals;

    @Nullable
    Salvage salvage;

    boolean hasTickets;
    long firstTicket;
    boolean leftPeerPath;

    int pendingTransmits;
    int waitingMessages;
    long waitingBytes;
    private int waiters;

    Source(Sources owner, Address address) {
        this.owner = owner;
        this.address = address.withoutSecret();
    }

    /** Returns its address, without a secret. */
    public Address address() {
        return address;
    }

    /** Returns the transport's number for this incarnation, or 0 before first contact. */
    public long incarnation() {
        return incarnation;
    }

    /** Records the incarnation that first contact found. */
    public void identify(long found) {
        incarnation = found;
        if (predecessor != null && predecessor.incarnation != found) {
            answered();
        }
        if (peer != null) {
            peer.identify(found);
        }
    }

    /** Records that a live endpoint has answered at the address. */
    public void answered() {
        predecessor = null;
    }

    /** Returns whether something here waits for this source, although no operation is on its route. */
    public boolean isAwaited() {
        return waiters > 0;
    }

    void addWaiter() {
        if (waiters++ == 0 && route != null) {
            route.awaited();
        }
    }

    void removeWaiter() {
        waiters--;
    }

    /**
     * Sets aside the 65,536 tags from a random one on, under which a {@link Handover} may resume this source's
     * messages.
     */
    @Internal
    public void reserveTickets(long first) {
        hasTickets = true;
        firstTicket = first;
    }

    /** Returns how many of its messages wait for a receive. */
    public int waitingMessages() {
        return waitingMessages;
    }

    /** Returns the memory that holds the bytes of those messages. */
    public long waitingBytes() {
        return waitingBytes;
    }

    public boolean hasFailed() {
        return failure != null;
    }

    @Override
    public String toString() {
        return address.toString();
    }
}
