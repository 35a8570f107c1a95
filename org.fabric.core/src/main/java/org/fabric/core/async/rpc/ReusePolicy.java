package org.fabric.core.async.rpc;

/**
 * Chooses where in a {@link BodyPool} the next payload goes. Memory that was freed last is still in the cache of the peer that
 * has read it. If the two cores share a cache, writing there takes half as long as writing to memory that is in no cache,
 * and if they do not, twice as long. A scheduler can change which holds, so the other way gets a short trial now and then.
 */
final class ReusePolicy {
    static final int TRIAL_COPIES = 16;
    static final int COPIES_BETWEEN_TRIALS = 64 * TRIAL_COPIES;

    private boolean reuseIsFaster = true;

    /** Counts up to the next trial, and through it. */
    private int copies;

    // The nanoseconds for each byte in the copies just before the trial, and in the trial. The least of each, as any
    // pause of the thread only adds to a time.
    private double usual = Double.MAX_VALUE;
    private double tried = Double.MAX_VALUE;

    /** Returns whether the next payload goes to memory that was used lately, and not to the memory that has rested longest. */
    boolean reuses() {
        return reuseIsFaster == copies < COPIES_BETWEEN_TRIALS;
    }

    /** Notes how long the copy of a payload has taken. */
    void record(int length, long nanos) {
        double pace = (double) nanos / length;
        copies++;
        // The first half of a trial meets the caches as the other way has left them.
        if (copies > COPIES_BETWEEN_TRIALS + TRIAL_COPIES / 2) {
            tried = Math.min(tried, pace);
        } else if (copies <= COPIES_BETWEEN_TRIALS && copies > COPIES_BETWEEN_TRIALS - TRIAL_COPIES / 2) {
            usual = Math.min(usual, pace);
        }
        if (copies == COPIES_BETWEEN_TRIALS + TRIAL_COPIES) {
            reuseIsFaster ^= tried < usual;
            copies = 0;
            usual = Double.MAX_VALUE;
            tried = Double.MAX_VALUE;
        }
    }
}
