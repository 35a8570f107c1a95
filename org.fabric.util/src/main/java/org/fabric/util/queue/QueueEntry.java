package org.fabric.util.queue;

import org.fabric.api.Completion;
import org.fabric.util.match.Matcher;
import org.jspecify.annotations.Nullable;

/**
 * A completion that is its own node in a queue, and was in a matcher before, so that ending an operation copies and
 * allocates nothing.
 */
public abstract class QueueEntry extends Matcher.Receive implements Completion {
    @Nullable
    QueueEntry nextInQueue;

    /** Becomes free for reuse, now that the application has read it. The engine's lock is held. */
    protected abstract void recycle();
}
