package org.fabric.util.progress;

/**
 * The time that a peer has to answer. If this side was not polling when it ran out, the peer may not even have been
 * asked yet, so it starts anew, once.
 */
@Internal
public final class ResponseDeadline {
    private final long nanos;
    private long endNanos;
    private boolean renewed;

    /** Gives the peer {@code nanos} from {@code nanoTime} on. */
    public ResponseDeadline(long nanos, long nanoTime) {
        this.nanos = nanos;
        endNanos = nanoTime + nanos;
    }

    /** Returns when to ask {@link #hasRunOut} next. */
    public long endNanos() {
        return endNanos;
    }

    /** Adds time that is not to count against the peer. */
    public void extend(long extraNanos) {
        endNanos += extraNanos;
    }

    public boolean hasRunOut(long nanoTime) {
        if (!renewed && nanoTime - endNanos > nanos / 100) {
            renewed = true;
            endNanos = nanoTime + nanos;
        }
        return nanoTime - endNanos >= 0;
    }
}
