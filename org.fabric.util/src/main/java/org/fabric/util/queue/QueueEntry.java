package org.fabric.util.queue;

import org.fabric.api.Completion;
import org.jspecify.annotations.Nullable;

/** A completion that is its own node in a queue, so that ending an operation copies and allocates nothing. */
public abstract class QueueEntry implements Completion {
    @Nullable
    QueueEntry nextInQueue;

    /** Becomes free for reuse, now that the application has read it. The engine's lock is held. */
    protected abstract void recycle();
}
