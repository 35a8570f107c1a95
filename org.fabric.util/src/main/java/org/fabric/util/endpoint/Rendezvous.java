package org.fabric.util.endpoint;

import static java.util.Objects.requireNonNull;

import org.jspecify.annotations.Nullable;

/**
 * A message that is announced but whose bytes are still with its sender. Exactly one of its methods is called, once.
 */
public abstract class Rendezvous {
    @Nullable
    Unexpected waiting;

    /** Fetches {@link Operation#length()} bytes into a receive, and then ends it through the host. */
    protected abstract void start(Operation receive);

    /** Tells the sender that the bytes are not wanted. */
    protected abstract void discard();

    /** Gives this message's place among the waiting ones to another way of fetching it. */
    final void passPlaceTo(Rendezvous successor) {
        requireNonNull(waiting).rendezvous = successor;
        successor.waiting = waiting;
        waiting = null;
    }
}
