package org.fabric.prov.tcp.stream;

import java.util.concurrent.TimeUnit;
import org.fabric.util.progress.Driver;
import org.fabric.util.progress.Timer;
import org.fabric.util.transfer.IntrusiveList;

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

    /** The streams that have been written to since they were last seen with nothing in flight. */
    private final IntrusiveList<Entry> watched = new IntrusiveList<>();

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
        Entry entry = watched.first();
        while (entry != null) {
            Entry next = entry.node.next();
            timedOut += entry.check() ? 1 : 0;
            entry = next;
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
        private final IntrusiveList.Node<Entry> node = new IntrusiveList.Node<>(this);

        private Entry(ByteStream stream, Runnable onTimeout) {
            this.stream = stream;
            this.onTimeout = onTimeout;
        }

        /** Watches the stream until all that has been written to it is acknowledged. */
        public void watch() {
            earlyChecks = EARLY_CHECKS;
            if (!node.isLinked()) {
                watched.addLast(node);
            }
        }

        /** Returns false if all that has been written is known to be acknowledged. */
        public boolean isWatched() {
            return node.isLinked();
        }

        /** Stops watching the stream. */
        public void cancel() {
            node.unlink();
        }

        /** Returns what to say of a peer that has timed out, here or by keep-alive. */
        public String describeTimeout() {
            return "has not answered for " + timeoutMillis + " ms (FI_TCP_PEER_TIMEOUT_MS)";
        }

        /** Returns whether the stream has timed out. It counts as such if the next check would come too late. */
        private boolean check() {
            if (stream.isAcknowledged()) {
                cancel();
                return false;
            }
            if (stream.unansweredMillis() < timeoutMillis - timeoutMillis / CHECKS_PER_TIMEOUT) {
                return false;
            }
            cancel();
            onTimeout.run();
            return true;
        }
    }
}
