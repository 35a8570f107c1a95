package org.fabric.util.progress;

import java.util.ArrayDeque;
import java.util.function.BooleanSupplier;
import java.util.function.IntSupplier;

/**
 * Visits, once a round, each peer that something waits for. A dead process is reported by its kernel, but a lost host
 * by nobody. While nothing waits there are no rounds, so an idle wait has no timer.
 */
@Internal
public final class LivenessMonitor {
    private final ArrayDeque<Entry> watched = new ArrayDeque<>();
    private final Clock clock;
    private final long roundNanos;
    private long nextRoundNanos;

    /** Takes the time between rounds, or 0 for none at all. */
    public LivenessMonitor(Clock clock, long roundNanos) {
        this.clock = clock;
        this.roundNanos = roundNanos;
    }

    /**
     * Returns a peer's place in the rounds.
     *
     * @param needed says whether the peer's death would end anything
     * @param visit probes the peer or gives it up, and returns how many things that ended
     */
    public Entry entry(BooleanSupplier needed, IntSupplier visit) {
        return new Entry(needed, visit);
    }

    /** Makes a round if one is due, and returns the sum of its visits. */
    public int tick(long nanoTime) {
        if (watched.isEmpty() || nextRoundNanos - nanoTime > 0) {
            return 0;
        }
        int ended = 0;
        for (int left = watched.size(); left > 0; left--) {
            Entry entry = watched.removeFirst();
            entry.listed = entry.needed.getAsBoolean();
            if (entry.listed) {
                watched.addLast(entry);
                ended += entry.visit.getAsInt();
            }
        }
        nextRoundNanos = nanoTime + roundNanos;
        return ended;
    }

    /** Returns the time until the next round, or {@link Driver#FOREVER} if no peer needs one. */
    public long nanosLeft(long nanoTime) {
        while (!watched.isEmpty() && !watched.getFirst().needed.getAsBoolean()) {
            watched.removeFirst().listed = false;
        }
        return watched.isEmpty() ? Driver.FOREVER : Math.max(0, nextRoundNanos - nanoTime);
    }

    /** One peer's place in the rounds. */
    public final class Entry {
        private final BooleanSupplier needed;
        private final IntSupplier visit;
        private boolean listed;

        private Entry(BooleanSupplier needed, IntSupplier visit) {
            this.needed = needed;
            this.visit = visit;
        }

        /** Has the peer visited until it is no longer needed. Returns whether that starts now. */
        public boolean watch() {
            if (listed || roundNanos == 0) {
                return false;
            }
            if (watched.isEmpty()) {
                nextRoundNanos = clock.nanoTime() + roundNanos;
            }
            listed = true;
            watched.addLast(this);
            return true;
        }
    }
}
