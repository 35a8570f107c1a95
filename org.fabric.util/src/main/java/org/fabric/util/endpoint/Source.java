package org.fabric.util.endpoint;

import org.fabric.api.Address;
import org.fabric.util.progress.Internal;

/**
 * Another endpoint, as this one knows it. A source is one incarnation: an endpoint that takes over an address is a new
 * one. It exists whether or not the application has inserted its address, so messages keep their sender and their order
 * across an insertion.
 */
public abstract class Source {
    /** Only the toolkit makes sources. */
    @Internal
    protected Source() {}

    /** Returns its address, without a secret. */
    public abstract Address address();

    /** Returns the transport's number for this incarnation, or 0 before first contact. */
    public abstract long incarnation();

    /** Records the incarnation that first contact found. */
    public abstract void identify(long found);

    /** Records that a live endpoint has answered at the address. */
    public abstract void answered();

    /**
     * Returns whether it is an endpoint's second or further source here; see {@link TransportHost#secondarySource}. No
     * inserted peer stands for it.
     */
    @Internal
    public abstract boolean isSecondary();

    /** Returns whether something here waits for this source, although no operation is on its route. */
    public abstract boolean isAwaited();

    /** Sets aside the 65,536 tags from a random one on, under which a {@link Handover} may resume its messages. */
    @Internal
    public abstract void reserveTickets(long first);

    /** Returns whether a {@link Handover} has moved it to the owner's transport for good. */
    @Internal
    public abstract boolean hasLeftPeerPath();

    /** Returns how many of its messages wait for a receive. */
    public abstract int waitingMessages();

    /** Returns the memory that holds the bytes of those messages. */
    public abstract long waitingBytes();

    public abstract boolean hasFailed();
}
