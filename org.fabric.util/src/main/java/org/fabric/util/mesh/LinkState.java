package org.fabric.util.mesh;

/**
 * The life of a {@link Link}. A link can end in any state.
 *
 * <pre>{@code
 *            +--------------the pause is over--------------+
 *            v                                             |
 * IDLE --> DIALING --reached--> REQUESTED --rejected--> DEFERRED
 *            ^                      |                      |
 *            |                      +--the peer accepts----|-------> ESTABLISHED
 *            |                      |                      |              ^
 *            |                 this end accepts the peer's request        |
 *            |                      |                      |              |
 *            |                      v                      |              |
 *            +----withdrawn---- ACCEPTING <----------------+              |
 *                                   +---------the peer confirms-----------+
 * }</pre>
 *
 * Whatever can happen to a {@code REQUESTED} link can also happen while it is {@code DIALING}. The second link of an
 * endpoint that talks to itself goes straight from {@code IDLE} to {@code ACCEPTING}.
 */
enum LinkState {
    /** Nothing has needed a connection yet. */
    IDLE,
    /** This end is trying to connect, and the peer's host is not known to have the request. */
    DIALING,
    /** The peer's host has this end's request, and the peer will answer when it polls. */
    REQUESTED,
    /** This end's request was turned down. It waits for the peer's request, and dials again after a pause. */
    DEFERRED,
    /** This end has accepted the peer's request, and waits for the peer to confirm. */
    ACCEPTING,
    ESTABLISHED,
    ENDED;

    /** Returns whether the provider holds an attempt that {@link Link#dial()} has started. */
    boolean hasAttempt() {
        return this == DIALING || this == REQUESTED;
    }

    /** Returns whether this end is still the one that calls. */
    boolean isCalling() {
        return hasAttempt() || this == DEFERRED;
    }

    /** Returns whether a connection has been chosen. */
    boolean isConnected() {
        return this == ACCEPTING || this == ESTABLISHED;
    }
}
