package org.fabric.util.mesh;

import org.fabric.api.FabricException;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Route;
import org.fabric.util.endpoint.Source;
import org.fabric.util.progress.Allowance;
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

    /** Its time to be established, from when it leaves {@link State#IDLE}. */
    @Nullable
    Allowance allowance;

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

    @Override
    public final boolean connect() {
        mesh.connect(this);
        return true;
    }

    /**
     * Starts an attempt to connect. Its outcome goes to {@link Mesh#established}, {@link Mesh#deferred} or
     * {@link Mesh#fail}, now or later.
     *
     * @throws FabricException if a local resource has run out; the link must then hold nothing
     */
    protected abstract void dial();

    /** Drops the attempt that {@link #dial()} started, and keeps what has been posted. */
    protected abstract void hangUp();

    /** Hears that the peer's successor is at the door, in time to deliver what has arrived. */
    protected void superseded() {}

    /**
     * Returns whether messages that have arrived still wait for room. A successor is put off until they are delivered.
     */
    protected boolean holdsMessages() {
        return false;
    }

    /**
     * Frees its connection or attempt, fails its operations and withdraws its announced messages. It is called once.
     */
    protected abstract void release(Failure why);
}
