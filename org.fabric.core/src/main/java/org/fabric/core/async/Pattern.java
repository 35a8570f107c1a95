package org.fabric.core.async;

import org.fabric.api.Message;
import org.fabric.api.Peer;
import org.jspecify.annotations.Nullable;

/** Which messages a receive accepts. */
record Pattern(@Nullable Peer source, long tag, long ignore) {
    /** Returns the narrowest pattern that accepts a message. */
    static Pattern of(Message message) {
        return new Pattern(message.source(), message.tag(), 0);
    }

    /** Returns whether it accepts every message that another does. */
    boolean covers(Pattern other) {
        return (source == null || source.equals(other.source))
                && (other.ignore & ~ignore) == 0
                && ((tag ^ other.tag) & ~ignore) == 0;
    }

    /** Returns whether both accept some message. */
    boolean overlaps(Pattern other) {
        return (source == null || other.source == null || source.equals(other.source))
                && ((tag ^ other.tag) & ~(ignore | other.ignore)) == 0;
    }
}
