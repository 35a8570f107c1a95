package org.fabric.prov.verbs.rxm;

import java.util.ArrayDeque;
import org.fabric.util.progress.Driver;

/** Tries the peers that something waits for. A dead process is reported by its kernel, but a lost host by nobody. */
final class Prober {
    private final ArrayDeque<RxmLink> watched = new ArrayDeque<>();
    private final long intervalNanos;
    private long dueNanos;

    Prober(long intervalNanos) {
        this.intervalNanos = intervalNanos;
    }

    /** Watches a link until nothing needs it. */
    void watch(RxmLink link) {
        link.watched = true;
        if (intervalNanos > 0) {
            dueNanos = watched.isEmpty() ? System.nanoTime() + intervalNanos : dueNanos;
            watched.addLast(link);
        }
    }

    void tick(long nanoTime) {
        dropUnneeded();
        if (watched.isEmpty() || nanoTime - dueNanos < 0) {
            return;
        }
        dueNanos = nanoTime + intervalNanos;
        for (int left = watched.size(); left > 0; left--) {
            RxmLink link = watched.removeFirst();
            link.probe();
            watched.addLast(link);
            left -= dropUnneeded();
        }
    }

    /** Returns the time until the next round, if any link still needs one. */
    long nanosLeft() {
        dropUnneeded();
        return watched.isEmpty() ? Driver.FOREVER : Math.max(0, dueNanos - System.nanoTime());
    }

    /** Drops those at the front, and returns how many. */
    private int dropUnneeded() {
        int count = 0;
        for (; !watched.isEmpty() && !watched.getFirst().isNeeded(); count++) {
            watched.removeFirst().watched = false;
        }
        return count;
    }
}
