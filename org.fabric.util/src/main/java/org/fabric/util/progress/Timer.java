package org.fabric.util.progress;

/** Work that an {@link Engine} does by the clock. Unlike a {@link Driver}, it adds nothing to the cost of a poll. */
@Internal
public interface Timer {
    /** Returns the time until it has work, or {@link Driver#FOREVER}. */
    long nanosLeft(long nanoTime);

    /** See {@link Driver#tick}. */
    int tick(long nanoTime);
}
