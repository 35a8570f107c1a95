package org.fabric.prov.tcp.stream;

import java.util.function.BooleanSupplier;
import org.fabric.util.progress.Driver;
import org.fabric.util.progress.QuietTimer;
import org.fabric.util.transfer.IntrusiveList;
import org.jspecify.annotations.Nullable;

/**
 * Drives the connections of a domain in each poll.
 *
 * <p>While all input comes from one connection, a poll reads that one's socket and does not ask epoll first, which saves
 * a system call for each message. The engine still looks at the other sockets every few microseconds. If that goes on
 * while nobody sleeps, the socket also leaves epoll, since the kernel's note of each segment there is a thirtieth of a hop.
 */
public final class Poller implements Driver {
    /** After this many reads in a row from one connection, it counts as the only busy one. */
    private static final int STREAK = 32;

    private final BooleanSupplier dispatcher;
    private final QuietTimer quiet = new QuietTimer();

    /** The connections that wait for something which no event of their socket announces. */
    private final IntrusiveList<Entry> scheduled = new IntrusiveList<>();

    private @Nullable Entry lastHeard;
    private int streak;

    /** The direct reads that have had input since the engine last needed every socket watched. At {@link #STREAK}, that one is not. */
    private int directReads;

    private long maxSleepNanos = FOREVER;

    /** Some work has been scheduled that no poll has tried yet. */
    private boolean newlyScheduled;

    /** A connection, as the poller sees it. */
    public interface Pollable {
        /** Reads without knowing that there is input, and returns whether there was any. */
        boolean pollInput();

        /** Hears whether every poll calls {@link #pollInput}, and nobody waits for an event of its socket. */
        void setPolled(boolean polled);

        /** Does what has waited for a poll or for room, and returns whether anything moved. */
        boolean runDeferredWork();

        boolean hasDeferredWork();
    }

    /** Takes what runs the handlers of all ready sockets, and says whether there were any. */
    public Poller(BooleanSupplier dispatcher) {
        this.dispatcher = dispatcher;
    }

    /** Returns a connection's handle on the poller. */
    public Entry entry(Pollable connection) {
        return new Entry(connection);
    }

    @Override
    public int progress() {
        int work = scheduled.isEmpty() ? 0 : runDeferredWork();
        if (lastHeard == null) {
            return work;
        }
        boolean moved = streak >= STREAK ? readDirectly(lastHeard) : dispatcher.getAsBoolean();
        return moved ? work + 1 : work;
    }

    /** If the connections are {@linkplain QuietTimer quiet}, makes no system call until one of them has input again. */
    public void restIfQuiet(long nanoTime) {
        if (quiet.isQuiet(nanoTime)) {
            watchAll();
            lastHeard = null;
        }
    }

    @Override
    public void watchAll() {
        boolean unwatched = directReads == STREAK;
        directReads = 0;
        if (unwatched && lastHeard != null) {
            lastHeard.connection.setPolled(false);
        }
    }

    @Override
    public long prepareToSleep() {
        watchAll();
        long nanos = newlyScheduled ? 0 : maxSleepNanos;
        maxSleepNanos = FOREVER;
        return nanos;
    }

    /** A socket leaves epoll only in a poll that has found work, which wakes all who sleep, so that they prepare anew. */
    private boolean readDirectly(Entry busy) {
        boolean moved = busy.connection.pollInput();
        if (moved && directReads < STREAK && busy.equals(lastHeard) && ++directReads == STREAK) {
            busy.connection.setPolled(true);
        }
        return moved;
    }

    private int runDeferredWork() {
        int work = 0;
        Entry entry = scheduled.first();
        while (entry != null) {
            work += entry.connection.runDeferredWork() ? 1 : 0;
            // The work of one connection may have scheduled others behind it.
            Entry next = entry.node.next();
            if (!entry.connection.hasDeferredWork()) {
                entry.node.unlink();
            }
            entry = next;
        }
        newlyScheduled = false;
        return work;
    }

    /** One connection's handle on the poller. */
    public final class Entry {
        private final Pollable connection;
        private final IntrusiveList.Node<Entry> node = new IntrusiveList.Node<>(this);

        private Entry(Pollable connection) {
            this.connection = connection;
        }

        /** Has every poll from the next on run the connection's deferred work, until it has none. */
        public void schedule() {
            newlyScheduled = true;
            if (!node.isLinked()) {
                scheduled.addLast(node);
            }
        }

        /** Notes that the connection has had input. */
        public void heard() {
            quiet.heard();
            if (!equals(lastHeard)) {
                watchAll();
                lastHeard = this;
                streak = 0;
            } else if (streak < STREAK) {
                streak++;
            }
        }

        /** Limits the next sleep, for something that no event will announce. */
        public void limitSleep(long nanos) {
            maxSleepNanos = Math.min(maxSleepNanos, nanos);
        }

        /** Notes that the connection has closed. */
        public void cancel() {
            if (equals(lastHeard)) {
                lastHeard = null;
                directReads = 0;
            }
        }
    }
}
