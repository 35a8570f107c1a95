package org.fabric.util.endpoint;

import org.jspecify.annotations.Nullable;

/** A message that is announced but whose bytes are still with its sender. Exactly one of its methods is called, once. */
public abstract class Rendezvous {
    @Nullable
    Unexpected waiting;

    /** Fetches {@link Operation#length()} bytes into a receive, and then ends it through the host. */
    protected abstract void start(Operation receive);

    /** Tells the sender that the bytes are not wanted. */
    protected abstract void discard();
}
