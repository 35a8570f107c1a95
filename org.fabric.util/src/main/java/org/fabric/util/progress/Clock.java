package org.fabric.util.progress;

/** The time of a domain's time-outs. A test supplies its own, and so need not wait for them. */
@FunctionalInterface
public interface Clock {
    /** The JVM's monotonic clock. */
    Clock SYSTEM = System::nanoTime;

    /** Returns nanoseconds from an arbitrary origin, so only the difference between two readings has a meaning. */
    long nanoTime();
}
