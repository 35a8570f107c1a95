package org.fabric.prov.tcp;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.fabric.util.libc.Errno;
import org.fabric.util.libc.TcpInfo;
import org.fabric.util.libc.TcpSockets;
import org.fabric.util.progress.Driver;

/**
 * Notices hosts that have fallen silent. Their kernels answer, not their processes, so a peer that is paused, slow or
 * libfabric's needs to do nothing to stay alive.
 *
 * <p>The kernel's keep-alive covers a connection only while it has nothing in flight; the others are watched here.
 * {@code TCP_USER_TIMEOUT} would do that too, but would also end a connection whose receiver merely reads late.
 */
final class Watchdog {
    private static final int CHECKS = 8;
    private static final int PROBE_STEPS = 5;

    private final int timeoutMillis;
    private final long periodNanos;
    private final TcpInfo info = new TcpInfo();

    /** The connections that have been written to since they were last seen with nothing in flight. */
    private final List<Connection> watched = new ArrayList<>();

    private long dueNanos = System.nanoTime();

    Watchdog(int timeoutMillis) {
        this.timeoutMillis = timeoutMillis;
        periodNanos = TimeUnit.MILLISECONDS.toNanos(timeoutMillis) / CHECKS;
    }

    /** Sets a new socket's keep-alive, which counts in whole seconds, to give up within the time-out. */
    void prepare(int socket) {
        int seconds = timeoutMillis / 1000;
        int step = Math.max(1, seconds / PROBE_STEPS);
        TcpSockets.tune(socket, step, seconds / step - 1);
    }

    void watch(Connection connection) {
        if (!connection.watched) {
            connection.watched = true;
            watched.add(connection);
        }
    }

    void forget(Connection connection) {
        if (connection.watched) {
            connection.watched = false;
            watched.remove(connection);
        }
    }

    TcpInfo inspect(Connection connection) {
        return info.read(connection.socket());
    }

    /** Returns what to say of a peer whose host has not answered. */
    String silence() {
        return "has not answered for " + timeoutMillis + " ms (" + TcpSettings.PEER_TIMEOUT + ")";
    }

    /** A sleeper is woken only if it may be waiting for one of these peers. */
    long prepareToSleep() {
        for (int i = 0; i < watched.size(); i++) {
            if (watched.get(i).isAwaited()) {
                return Math.max(0, dueNanos - System.nanoTime());
            }
        }
        return Driver.FOREVER;
    }

    int tick(long nanoTime) {
        if (nanoTime - dueNanos < 0) {
            return 0;
        }
        dueNanos = nanoTime + periodNanos;
        int failed = 0;
        for (int i = watched.size() - 1; i >= 0; i--) {
            Connection connection = watched.get(i);
            inspect(connection);
            boolean dead = info.isRepeating() && info.silentMillis() >= timeoutMillis - timeoutMillis / CHECKS;
            if (dead) {
                connection.broke(Errno.ETIMEDOUT);
                failed++;
            }
            if (dead || info.isAcknowledged()) {
                connection.watched = false;
                watched.remove(i);
            }
        }
        return failed;
    }
}
