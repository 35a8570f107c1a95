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

    // An acknowledgement is seldom later than these first checks, after which a sleeper has no timer.
    private static final int EARLY_CHECKS = 5;
    private static final long EARLY_PERIOD_NANOS = TimeUnit.MILLISECONDS.toNanos(50);

    private final int timeoutMillis;
    private final long periodNanos;
    private final TcpInfo info = new TcpInfo();

    /** The connections that have been written to since they were last seen with nothing in flight. */
    private final List<Connection> watched = new ArrayList<>();

    private long lastCheckNanos = System.nanoTime();
    private int earlyChecks;

    Watchdog(int timeoutMillis) {
        this.timeoutMillis = timeoutMillis;
        periodNanos = TimeUnit.MILLISECONDS.toNanos(timeoutMillis) / CHECKS;
    }

    /** Sets a new socket's keep-alive, which counts in whole seconds, to give up within the time-out. */
    void prepare(int socket) {
        int seconds = timeoutMillis / 1000;
        int step = Math.max(1, seconds / PROBE_STEPS);
        TcpSockets.tune(socket, step, seconds / step - 1);
        TcpSockets.limitSilence(socket, 0);
    }

    /** Has the kernel watch a socket that only waits for the answer to its request, until {@link #prepare}. */
    void prepareToWait(int socket) {
        prepare(socket);
        TcpSockets.limitSilence(socket, timeoutMillis);
    }

    void watch(Connection connection) {
        earlyChecks = EARLY_CHECKS;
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

    long prepareToSleep() {
        return watched.isEmpty() ? Driver.FOREVER : Math.max(0, dueNanos() - System.nanoTime());
    }

    int tick(long nanoTime) {
        if (nanoTime - dueNanos() < 0) {
            return 0;
        }
        lastCheckNanos = nanoTime;
        earlyChecks = Math.max(0, earlyChecks - 1);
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

    private long dueNanos() {
        return lastCheckNanos + (earlyChecks > 0 ? EARLY_PERIOD_NANOS : periodNanos);
    }
}
