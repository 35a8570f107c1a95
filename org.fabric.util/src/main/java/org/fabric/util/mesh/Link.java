package org.fabric.util.mesh;

import org.fabric.api.Address;
import org.fabric.api.FabricException;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.PartingLink;
import org.fabric.util.endpoint.Route;
import org.fabric.util.endpoint.Source;
import org.fabric.util.inet.SocketAddresses;
import org.fabric.util.libc.Libc;
import org.jspecify.annotations.Nullable;

/**
 * The route to one peer of a {@link Mesh}. Several attempts to connect may come and go before one wins, and the peer may
 * not poll for a long time. So a link holds what is posted until it is {@linkplain Mesh#established established}.
 * {@link LinkState} draws its life.
 */
public abstract class Link implements Route, PartingLink {
    final Source source;
    LinkState state = LinkState.IDLE;
    /** Whether the application has used it. Otherwise it exists only because the peer has called. */
    boolean wanted;

    long peerToken;
    /** The secret that the peer was inserted with, or empty. */
    String peerSecret = "";
    /** The identity in the peer's credentials, or 0 if it showed none. */
    long peerIdentity;
    /** Whether the peer could not be called back, and was trusted to be who it claimed. */
    boolean unverified;
    /** The waiting request whose caller this link dials in order to verify it. */
    @Nullable
    ConnectRequest<?> callsBack;
    /** The address by which the peer knows this endpoint, if the peer has called. */
    @Nullable
    Address calledAt;
    /** How the last attempt was rejected. */
    @Nullable
    Rejection rejection;
    /** Its part in proving the shared key, or null if its endpoint has no key or it has not begun to connect. */
    KeyExchange.@Nullable Round keyRound;

    /** The other end of the connection, where an endpoint talks to itself. */
    @Nullable
    Link twin;

    private final Owner owner;
    // libfabric reads the upper half as a process id, and takes 0 there for none.
    private final long token = Libc.random() | Long.MIN_VALUE;

    /** What a link needs of its {@link Mesh}. */
    public interface Owner {
        /** Marks a link as used by the application, and dials if it has not begun to connect. */
        void connect(Link link);

        /** Returns the credentials for a link's next request or acceptance. */
        Credentials credentials(Link link);
    }

    /** Creates a link that has no connection yet. */
    protected Link(Owner mesh, Source source) {
        owner = mesh;
        this.source = source;
    }

    public final Source source() {
        return source;
    }

    /** Returns the random number that its requests and acceptances carry. Only the peer may learn it. */
    public final long token() {
        return token;
    }

    /** Returns what to append to its next request or acceptance. */
    public final Credentials credentials() {
        return owner.credentials(this);
    }

    /**
     * Returns the address to dial from, with port 0. If the peer called first, that is the address which the peer
     * dialled. A peer of the other IP family is called from any address.
     *
     * @param own the address that the endpoint gives out
     */
    protected final Address callingAddress(Address own) {
        return SocketAddresses.withPort(calledAt == null ? own : calledAt, 0);
    }

    /** Returns whether the peer knows this endpoint, which gives out {@code own}, by an address. */
    final boolean isCalledAt(Address address, Address own) {
        return address.equals(calledAt == null ? own : calledAt);
    }

    @Override
    public final boolean connect() {
        owner.connect(this);
        return true;
    }

    /** A peer that could not be called back may be answered only on this connection, which stays until it has been. */
    @Override
    public final boolean canPart() {
        return twin == null && (state != LinkState.ESTABLISHED || (peerIdentity != 0 && (wanted || !unverified)));
    }

    /**
     * Starts an attempt to connect. Its outcome goes to {@link Mesh#accepted}, {@link Mesh#rejected}, {@link
     * Mesh#deferred}, {@link Mesh#unreachable} or {@link Mesh#fail}, now or later.
     *
     * @throws FabricException if a local resource has run out; the link must then hold nothing
     */
    protected abstract void dial();

    /** Drops the attempt that {@link #dial()} started, and keeps what has been posted. */
    protected abstract void hangUp();

    /** Returns whether the peer's host has not answered the attempt at all, as happens where a firewall drops it. */
    protected boolean isUnanswered() {
        return false;
    }

    /**
     * Is called when a caller claims to be the peer's successor. The caller may be lying, so the link only checks its
     * connection, and reports {@link Mesh#fail}, now or later, if the connection is dead.
     */
    protected void challenged() {}

    /** Is called before the peer's address is inserted. A link that knows of the peer's death must fail now. */
    protected void inserting() {}

    /**
     * Frees its connection or attempt, fails its operations and withdraws its announced messages. It is called once.
     */
    protected abstract void release(Failure why);
}
