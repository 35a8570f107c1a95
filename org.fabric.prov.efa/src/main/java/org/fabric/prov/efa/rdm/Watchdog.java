package org.fabric.prov.efa.rdm;

import java.util.ArrayDeque;
import org.fabric.util.progress.Driver;

/**
 * Looks in on the peers that something waits for. It counts rounds and not time, so a pause of this process is not held
 * against them; nor is a round in which they could not be asked.
 */
final class Watchdog {
    private static final long MAX_ROUND_NANOS = 200_000_000;
    private static final int MIN_ROUNDS = 4;

    private final ArrayDeque<Link> watched = new ArrayDeque<>();
    private final long roundNanos;
    private final long maxSilentRounds;
    private long nextRoundNanos;

    Watchdog(long deadlineNanos) {
        roundNanos = Math.min(MAX_ROUND_NANOS, deadlineNanos / MIN_ROUNDS);
        maxSilentRounds = (deadlineNanos + roundNanos - 1) / roundNanos;
    }

    /** Starts to watch a link, until nothing needs it. */
    void watch(Link link) {
        if (watched.isEmpty()) {
            nextRoundNanos = System.nanoTime() + roundNanos;
        }
        link.watched = true;
        link.heard();
        watched.addLast(link);
    }

    int tick(long nanoTime) {
        if (watched.isEmpty() || nextRoundNanos - nanoTime > 0) {
            return 0;
        }
        int failures = 0;
        for (int left = watched.size(); left > 0; left--) {
            Link link = watched.removeFirst();
            link.watched = link.isNeeded();
            if (link.watched) {
                watched.addLast(link);
                failures += visit(link);
            }
        }
        nextRoundNanos = nanoTime + roundNanos;
        return failures;
    }

    /** Returns the time until the next round, if any link still needs one. */
    long nanosLeft(long nanoTime) {
        while (!watched.isEmpty() && !watched.getFirst().isNeeded()) {
            watched.removeFirst().watched = false;
        }
        return watched.isEmpty() ? Driver.FOREVER : Math.max(0, nextRoundNanos - nanoTime);
    }

    private int visit(Link link) {
        if (link.outbox.isShutOut()) {
            return 0;
        }
        long silentRounds = link.silentRounds++;
        if (silentRounds > maxSilentRounds) {
            link.timeOut();
            return 1;
        }
        if (silentRounds > 0) {
            link.probe();
        }
        return 0;
    }
}
