package org.fabric.prov.tcp;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.fabric.util.libc.Pages;
import org.fabric.util.libc.TcpSockets;
import org.fabric.util.progress.Driver;
import org.fabric.util.progress.Engine;
import org.fabric.util.transfer.Pool;
import org.jspecify.annotations.Nullable;

/**
 * Drives the connections of a domain, and lends them its two buffers, so that an idle connection holds none.
 *
 * <p>While all input comes from one connection, a poll reads that socket and does not ask epoll first. The engine still
 * looks at the others every few microseconds.
 */
final class Poller implements Driver {
    /** Each buffer holds two of the longest eager messages. */
    static final int CAPACITY = 2 * Header.MAX_EAGER + 4096;

    /** After this many reads in a row from one connection, it counts as the only busy one. */
    private static final int STREAK = 32;

    /** Enough for one peer's transmits, injects and answers. Each may keep the copy of an inject. */
    private static final int SPARE_FRAMES = 2 * TcpOffers.TRANSMIT_QUEUE_SIZE;

    /** All the injects that may wait for one peer. */
    private static final long MIN_INJECT_BUDGET = (long) Outbox.MAX_INJECTS * TcpOffers.INJECT_SIZE;

    private static final long LINGER_NAP_NANOS = TimeUnit.MILLISECONDS.toNanos(1);

    final Engine engine;
    final Watchdog watchdog;
    final TcpSockets sockets = new TcpSockets();
    final Pool<Frame> frames = new Pool<>(Frame::new, SPARE_FRAMES);
    final MemoryBudget stashBudget;
    final MemoryBudget injectBudget;
    final Stash.Spares spares;
    final long readPauseNanos;
    final long inputAddress;
    final long outputAddress;
    final ByteBuffer input;
    final ByteBuffer output;

    /** The connections that wait for something which no descriptor announces. */
    private final List<Connection> chores = new ArrayList<>();

    private @Nullable Connection busiest;
    private int streak;
    private boolean urgent;
    private boolean lingering;

    Poller(Engine engine, TcpSettings settings) {
        this.engine = engine;
        watchdog = new Watchdog(settings.peerTimeoutMillis());
        long limit = engine.settings().unexpectedLimit();
        stashBudget = new MemoryBudget(limit / 8);
        injectBudget = new MemoryBudget(Math.max(limit / 2, MIN_INJECT_BUDGET));
        spares = new Stash.Spares(stashBudget);
        readPauseNanos = settings.readPauseNanos();
        inputAddress = Pages.allocate(2L * CAPACITY);
        outputAddress = inputAddress + CAPACITY;
        input = Pages.view(inputAddress, CAPACITY);
        output = Pages.view(outputAddress, CAPACITY);
    }

    @Override
    public int progress() {
        int work = chores.isEmpty() ? 0 : doChores();
        if (busiest == null) {
            return work;
        }
        return (streak >= STREAK ? busiest.poll() : engine.dispatch()) ? work + 1 : work;
    }

    @Override
    public long prepareToSleep() {
        long nanos = urgent ? 0 : Math.min(watchdog.prepareToSleep(), lingering ? LINGER_NAP_NANOS : FOREVER);
        lingering = false;
        return nanos;
    }

    @Override
    public int tick(long nanoTime) {
        return watchdog.tick(nanoTime);
    }

    /** Notes that a connection has had input. */
    void heard(Connection connection) {
        if (!connection.equals(busiest)) {
            busiest = connection;
            streak = 0;
        } else if (streak < STREAK) {
            streak++;
        }
    }

    /**
     * Has a connection {@linkplain Connection#attend() attended} in every poll from the next, until it has no chores.
     */
    void schedule(Connection connection) {
        urgent = true;
        if (!connection.scheduled) {
            connection.scheduled = true;
            chores.add(connection);
        }
    }

    /** Shortens the next sleep, for what no descriptor announces, such as that a socket's last bytes have gone. */
    void linger() {
        lingering = true;
    }

    void forget(Connection connection) {
        watchdog.forget(connection);
        if (connection.equals(busiest)) {
            busiest = null;
        }
    }

    void close() {
        engine.remove(this);
        Pages.unmap(inputAddress, 2L * CAPACITY);
    }

    private int doChores() {
        int work = 0;
        int kept = 0;
        // Attending to one may add others.
        for (int i = 0; i < chores.size(); i++) {
            Connection connection = chores.get(i);
            work += connection.attend() ? 1 : 0;
            connection.scheduled = connection.hasChores();
            if (connection.scheduled) {
                chores.set(kept++, connection);
            }
        }
        while (chores.size() > kept) {
            chores.remove(chores.size() - 1);
        }
        urgent = false;
        return work;
    }
}
