package org.fabric.prov.verbs.msg;

import org.fabric.util.progress.Driver;

/**
 * Times the probes of a connection. A host that fails says nothing, and only a request makes the device notice that.
 */
final class Vigil {
    private final long periodNanos;
    private long dueNanos;
    private boolean heard = true;

    /** A period of 0 turns it off. */
    Vigil(long periodNanos) {
        this.periodNanos = periodNanos;
    }

    /** Notes a sign of life. It does not read the clock. */
    void heard() {
        heard = true;
    }

    /** Returns the nanoseconds until a probe is due, which are 0 if it is, or {@link Driver#FOREVER}. */
    long remaining(long nanoTime) {
        if (heard) {
            heard = false;
            dueNanos = nanoTime + periodNanos;
        }
        return periodNanos == 0 ? Driver.FOREVER : Math.max(0, dueNanos - nanoTime);
    }
}
