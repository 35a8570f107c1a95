package org.fabric.util.mesh;

import org.fabric.api.Address;
import org.fabric.api.AddressFormat;
import org.fabric.api.FabricException;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Route;
import org.fabric.util.endpoint.Source;
import org.fabric.util.inet.SocketAddresses;
import org.fabric.util.libc.Libc;
import org.fabric.util.progress.ResponseDeadline;
import org.jspecify.annotations.Nullable;

/**
 * The route to one peer of a {@link Mesh}, over whichever connection wins. It outlasts the attempts that lose, so it
 * holds what is posted until it is {@linkplain Mesh#established established}: the peer may not poll for a long time.
 */
public abstract class Link implements Route {
    final Mesh<?> mesh;
    final Source source;
    State state = State.IDLE;
    boolean wanted;
    long peerToken;
    long redialNanos;
    long pauseNanos;

    /** The secret that the peer was inserted with, or empty. */
    private String peerSecret = "";

    /** The identity in the peer's credentials, or 0 if it showed none. */
    long peerIdentity;

    /** The caller could not be called back, and was taken at its word. */
    boolean unverified;

    /** The request that it dials to verify, while that waits. */
    @Nullable
    ConnectRequest<?> callsBack;

    /** The address by which the peer knows this endpoint, if the peer called first. */
    @Nullable
    Address calledAt;

    // How its last attempt was rejected.
    @Nullable
    Rejection rejection;

    boolean rejectedByLibfabric;

    /** The peer's host has its present attempt. */
    boolean attemptArrived;

    // Whether, and since when, its time stands still: see Mesh.reached.
    boolean reached;
    long reachedNanos;

    // libfabric takes the upper half for a process id, and 0 there for none.
    private final long token = Libc.random() | Long.MIN_VALUE;

    /** Its time to be established, from when it leaves {@link State#IDLE}. */
    @Nullable
    ResponseDeadline deadline;

    /** The other end, where an endpoint talks to itself. */
    @Nullable
    Link twin;

    enum State {
        IDLE,
        DIALING,
        /** Its attempt was turned down, and the peer's should be on its way. */
        DEFERRED,
        ACCEPTING,
        ESTABLISHED,
        ENDED
    }

    /** Creates a link that has no connection yet. */
    protected Link(Mesh<?> mesh, Source source) {
        this.mesh = mesh;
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
        return new Credentials(
                Credentials.invitation(peerSecret(), mesh.port()),
                Credentials.identity(mesh.secret(), SocketAddresses.port(source.address())),
                callsBack == null ? 0 : callsBack.token());
    }

    /**
     * Returns the address to dial from, with port 0. If the peer called first, that is the one which it dialled. An
     * endpoint that listens everywhere may have a peer of the other IP family, and calls it from any address.
     *
     * @param own the address that the endpoint gives out
     */
    protected final Address callingAddress(Address own) {
        Address from = calledAt == null ? own : calledAt;
        AddressFormat format = source.address().format();
        return from.format() == format ? SocketAddresses.withPort(from, 0) : SocketAddresses.wildcard(format, 0);
    }

    @Override
    public final boolean connect() {
        mesh.connect(this);
        return true;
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

    /** Returns whether the peer's host has not answered its attempt at all, as where a firewall drops it. */
    protected boolean isUnanswered() {
        return false;
    }

    /**
     * Hears that a caller claims to be the peer's successor. It may be lying, so the link only checks its connection,
     * and reports {@link Mesh#fail}, now or later, if that is dead.
     */
    protected void challenged() {}

    /** Hears that the peer's address is about to be inserted. A link that knows of its death must fail now. */
    protected void inserting() {}

    /**
     * Frees its connection or attempt, fails its operations and withdraws its announced messages. It is called once.
     */
    protected abstract void release(Failure why);

    final boolean isDialing() {
        return state == State.DIALING || state == State.DEFERRED;
    }

    final boolean isConnected() {
        return state == State.ACCEPTING || state == State.ESTABLISHED;
    }

    /** Returns whether credentials can be those of the endpoint that was inserted. */
    final boolean mayBe(@Nullable Credentials shown) {
        return mesh.fits(peerSecret(), shown == null ? 0 : shown.identity());
    }

    /** The first secret stays, so that what was posted for one endpoint never goes to another. */
    private String peerSecret() {
        if (peerSecret.isEmpty()) {
            peerSecret = mesh.insertedSecret(source.address());
        }
        return peerSecret;
    }
}
