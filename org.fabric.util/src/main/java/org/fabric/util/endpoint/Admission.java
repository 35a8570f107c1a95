package org.fabric.util.endpoint;

/** The answer to a peer's access to a region: the {@link Operation} that serves it, or a {@link Denial}. */
public sealed interface Admission permits Operation, Denial {}
