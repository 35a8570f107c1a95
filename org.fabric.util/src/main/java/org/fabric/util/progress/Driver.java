package org.fabric.util.progress;

/**
 * Something that an {@link Engine} advances. Every method is called with the engine's lock held, and must not block.
 */
public interface Driver {
    /** From {@link #prepareToSleep()}: only a descriptor or another thread need end the sleep. */
    long FOREVER = Long.MAX_VALUE;

    /** Does a bounded amount of work, and returns more than 0 if there was any. */
    int progress();

    /** Returns whether it has a {@link #lookAgain()} of its own. The answer must not change. */
    default boolean looksAgain() {
        return false;
    }

    /**
     * Is called while the application spins, and answers as {@link #progress()}. A driver for which a look costs only a
     * few loads may keep looking for some 100 nanoseconds.
     */
    default int lookAgain() {
        return 0;
    }

    /**
     * Arranges that whatever gives this driver new work makes one of its watched descriptors ready.
     *
     * @return the nanoseconds until its next deadline, {@link #FOREVER} if it has none, or 0 if it found work
     */
    long prepareToSleep();

    /**
     * Has the engine watch again any descriptor that {@link #progress()} has been reading in its place. It comes before each look
     * at the descriptors that must miss nothing, which is any but the routine one of a domain that is being polled.
     */
    default void watchAll() {}

    /**
     * Does what is due by the clock, and answers as {@link #progress()}. It is called after each sleep, and every 100
     * microseconds of polling, though up to seven polls late after a burst of quick ones.
     */
    default int tick(long nanoTime) {
        return 0;
    }
}
