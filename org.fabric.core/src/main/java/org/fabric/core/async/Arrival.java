package org.fabric.core.async;

import org.fabric.api.FabricException;
import org.fabric.api.Message;
import org.fabric.api.Peer;
import org.fabric.api.Span;
import org.jspecify.annotations.Nullable;

/**
 * A message that a receive has taken.
 *
 * @param truncation the error of that receive, if the message did not fit
 */
record Arrival(
        @Nullable Peer source,
        long tag,
        Span content,
        @Nullable FabricException truncation) implements Message {
    /** Returns the same message in other memory. */
    Arrival in(Span memory) {
        return new Arrival(source, tag, memory, truncation);
    }
}
