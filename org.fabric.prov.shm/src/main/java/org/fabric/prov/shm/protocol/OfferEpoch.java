package org.fabric.prov.shm.protocol;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.fabric.prov.shm.connect.Connection;
import org.fabric.prov.shm.ring.Segment;
import org.fabric.util.progress.Clock;

/** The number that a sender's offers quote, and by changing which it takes back all the memory that it has offered. */
final class OfferEpoch {
    /** A copy takes about a millisecond at most, unless its process is paused just then. */
    private static final long PATIENCE_NANOS = TimeUnit.SECONDS.toNanos(1);

    private static final long NAP_NANOS = 20_000;

    private final Connection connection;
    private final Segment segment;
    private final Clock clock;
    private long current;

    /** Whether the last wait was given up, so that a paused receiver costs only one. */
    private boolean stuck;

    OfferEpoch(Connection connection, Clock clock) {
        this.connection = connection;
        this.clock = clock;
        segment = connection.segment();
    }

    long current() {
        return current;
    }

    /**
     * Voids every direct copy of what is on offer now. The receiver pulls instead, and so learns what still stands. A receive
     * then fails, whatever it has copied, but a region would keep the bytes. So this outwaits a copy into a region.
     */
    void advance() {
        segment.setEpoch(++current);
        long start = clock.nanoTime();
        while (segment.isWriting()) {
            if (stuck || connection.hasHungUp() || clock.nanoTime() - start >= PATIENCE_NANOS) {
                stuck = true;
                return;
            }
            LockSupport.parkNanos(NAP_NANOS);
        }
        stuck = false;
    }
}
