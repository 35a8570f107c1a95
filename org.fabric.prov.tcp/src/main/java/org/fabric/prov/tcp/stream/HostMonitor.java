package org.fabric.prov.tcp.stream;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.fabric.util.progress.Driver;
import org.fabric.util.progress.Timer;

/**
 * Notices hosts that have stopped acknowledging what is sent to them. A peer's kernel does the acknowledging, and not
 * its process, so a peer that is paused, slow or written in C needs to do nothing to count as alive.
 *
 * <p>The kernel's keep-alive covers a connection only while nothing is in flight, so the others are watched here.
 * {@code TCP_USER_TIMEOUT} would cover them too, but would also end a connection whose receiver merely reads late.
 */
public final class HostMonitor implements Timer {
    private static final int CHECKS_PER_TIMEOUT = 8;

    // The first checks after a write come early. They nearly always find it acknowledged, and an idle wait then has no
    // timer left.
    private static final int EARLY_CHECKS = 5;
    private static final long EARLY_PERIOD_NANOS = TimeUnit.MILLISECONDS.toNanos(50);

    private final int timeoutMillis;
    private final long periodNanos;

    /** The streams that have been written to since they were last seen with nothing in flight, in no order. */
    private final List<Entry> watched = new ArrayList<>();

    private long lastCheckNanos;
    private int earlyChecks;

    /** Takes the time for which a host may be silent, and the present time. */
    public HostMonitor(int timeoutMillis, long nanoTime) {
        this.timeoutMillis = timeoutMillis;
        periodNanos = TimeUnit.MILLISECONDS.toNanos(timeoutMillis) / CHECKS_PER_TIMEOUT;
        lastCheckNanos = nanoTime;
    }

    /** Returns a stream's handle on the monitor. The action runs when the stream's other host has been silent too long. */
    public Entry entry(ByteStream stream, Runnable onTimeout) {
        return new Entry(stream, onTimeout);
    }

    @Override
    public long nanosLeft(long nanoTime) {
        return watched.isEmpty() ? Driver.FOREVER : Math.max(0, dueNanos() - nanoTime);
    }

    @Override
    public int tick(long nanoTime) {
        if (nanoTime - dueNanos() < 0) {
            return 0;
        }
        lastCheckNanos = nanoTime;
        earlyChecks = Math.max(0, earlyChecks - 1);
        int timedOut = 0;
        for (int i = watched.size() - 1; i >= 0; i--) {
            Entry entry = watched.get(i);
            if (entry.stream.isAcknowledged()) {
                entry.cancel();
            } else if (entry.stream.unansweredMillis() >= timeoutMillis - timeoutMillis / CHECKS_PER_TIMEOUT) {
                // The next check would come after the time-out.
                entry.cancel();
                entry.onTimeout.run();
                timedOut++;
            }
        }
        return timedOut;
    }

    private long dueNanos() {
        return lastCheckNanos + (earlyChecks > 0 ? EARLY_PERIOD_NANOS : periodNanos);
    }

    /** One stream's handle on the monitor. */
    public final class Entry {
        private final ByteStream stream;
        private final Runnable onTimeout;

        /** Its place among the watched, or -1. */
        private int index = -1;

        private Entry(ByteStream stream, Runnable onTimeout) {
            this.stream = stream;
            this.onTimeout = onTimeout;
        }

        /** Watches the stream until all that has been written to it is acknowledged. */
        public void watch() {
            earlyChecks = EARLY_CHECKS;
            if (index < 0) {
                index = watched.size();
                watched.add(this);
            }
        }

        /** Returns false if all that has been written is known to be acknowledged. */
        public boolean isWatched() {
            return index >= 0;
        }

        /** Stops watching the stream. */
        public void cancel() {
            if (index >= 0) {
                Entry last = watched.get(watched.size() - 1);
                last.index = index;
                watched.set(index, last);
                watched.remove(watched.size() - 1);
                index = -1;
            }
        }

        /** Returns what to say of a peer that has timed out, here or by keep-alive. */
        public String describeTimeout() {
            return "has not answered for " + timeoutMillis + " ms (FI_TCP_PEER_TIMEOUT_MS)";
        }
    }
}
