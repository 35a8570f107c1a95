package org.fabric.prov.verbs.msg;

import org.fabric.util.progress.Driver;

/**
 * Says when to probe a silent connection. A host that fails sends no notice, and the device finds that out only when a
 * request to it stays unanswered.
 */
final class KeepAliveTimer {
    private final long periodNanos;
    private long dueNanos;
    private boolean heard = true;

    /** A period of 0 turns it off. */
    KeepAliveTimer(long periodNanos) {
        this.periodNanos = periodNanos;
    }

    /** Notes a sign of life. It does not read the clock. */
    void heard() {
        heard = true;
    }

    /** Returns the nanoseconds until a probe is due, which are 0 if it is, or {@link Driver#FOREVER}. */
    long nanosLeft(long nanoTime) {
        if (heard) {
            heard = false;
            dueNanos = nanoTime + periodNanos;
        }
        return periodNanos == 0 ? Driver.FOREVER : Math.max(0, dueNanos - nanoTime);
    }
}
