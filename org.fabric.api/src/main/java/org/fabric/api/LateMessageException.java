package org.fabric.api;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeoutException;

/** The time limit of an {@link AsyncEndpoint}'s receive has passed while its message was part of the way here. */
public final class LateMessageException extends TimeoutException {
    private static final long serialVersionUID = 1;

    private final transient CompletableFuture<Message> arrival;

    /** Creates an exception for a receive that carries on. */
    public LateMessageException(CompletableFuture<Message> arrival) {
        super("a message has matched the receive, but its sender has not delivered all of it; see arrival()");
        this.arrival = arrival;
    }

    /** Returns a future that ends as the receive's would have. The receive uses its memory until then. Until somebody waits for it or adds a stage, a new receive may take the message instead. */
    public CompletableFuture<Message> arrival() {
        return arrival;
    }
}
