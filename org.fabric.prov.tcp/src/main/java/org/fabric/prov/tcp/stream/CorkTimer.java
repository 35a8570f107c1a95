package org.fabric.prov.tcp.stream;

import org.fabric.api.FabricException;
import org.fabric.util.libc.TcpSockets;
import org.fabric.util.libc.TimerDescriptor;
import org.jspecify.annotations.Nullable;

/**
 * Bounds the time for which a domain's corked bytes wait if the application stops calling the library, which the kernel
 * alone would let grow to 200 ms. One socket of a domain is corked at a time.
 *
 * <p>Its thread lives only while sockets keep being corked, and never takes the domain's lock. The other methods need that lock.
 * Waking the thread would take a core from a conversation for some 10 µs, so one that goes on postpones the thread's timer instead.
 */
final class CorkTimer {
    private static final int NONE = -1;
    private static final long TICK_NANOS = 2_000_000;

    /** Setting the timer takes some microseconds too, so that is done only when it is about to expire. */
    private static final long POSTPONE_NANOS = TICK_NANOS * 7 / 8;

    private static final int IDLE_TICKS = 25;

    private final TcpSockets domainScratch = new TcpSockets();
    private final TcpSockets threadScratch = new TcpSockets();
    private volatile int corked = NONE;
    private volatile boolean used;

    /** Null while there is no thread. The monitor guards its changes and its use. */
    private volatile @Nullable TimerDescriptor timer;

    /** When the timer was last postponed, or could not be started. It follows the system's clock, and not the domain's. */
    private long setNanos = System.nanoTime() - POSTPONE_NANOS;

    /** Returns false if no socket may be corked, because there is no thread or descriptor to be had. */
    boolean arm(int socket) {
        if (corked != socket) {
            uncork(corked);
        }
        corked = socket;
        used = true;
        if (timer != null || (isDue() && start())) {
            return true;
        }
        corked = NONE;
        return false;
    }

    /** Hears that a write has sent what a socket held. The peer is busy with that now, so this is the time to postpone. */
    void disarm(int socket) {
        if (corked == socket) {
            corked = NONE;
            if (isDue()) {
                postpone();
            }
        }
    }

    /** Sends what a socket holds. */
    void uncork(int socket) {
        if (socket != NONE && corked == socket) {
            corked = NONE;
            domainScratch.push(socket);
        }
    }

    /** Comes before a socket is closed, since its number may then be another's. */
    synchronized void forget(int socket) {
        uncork(socket);
    }

    private boolean isDue() {
        long now = System.nanoTime();
        boolean due = now - setNanos >= POSTPONE_NANOS;
        setNanos = due ? now : setNanos;
        return due;
    }

    private synchronized void postpone() {
        if (timer != null) {
            timer.set(TICK_NANOS);
        }
    }

    private synchronized boolean start() {
        TimerDescriptor created = null;
        try {
            if (timer == null) {
                created = new TimerDescriptor();
                created.set(TICK_NANOS);
                newThread(created).start();
                timer = created;
            }
            return true;
        } catch (FabricException | OutOfMemoryError e) {
            if (created != null) {
                created.close();
            }
            return false;
        }
    }

    private Thread newThread(TimerDescriptor own) {
        Thread thread = new Thread(null, () -> run(own), "fabric-tcp-cork", 0, false);
        thread.setDaemon(true);
        thread.setContextClassLoader(null);
        return thread;
    }

    private void run(TimerDescriptor own) {
        int idleTicks = 0;
        while (idleTicks < IDLE_TICKS || !tryToStop(own)) {
            own.await();
            idleTicks = tick(own) ? 0 : idleTicks + 1;
        }
    }

    /** Returns whether a socket has been corked since the last tick. Its bytes may come long after, if their writer is descheduled. */
    private synchronized boolean tick(TimerDescriptor own) {
        own.set(TICK_NANOS);
        boolean wasUsed = used;
        used = false;
        int socket = corked;
        if (socket != NONE) {
            threadScratch.push(socket);
        }
        return wasUsed;
    }

    /** Either this sees that a socket has just been corked, or {@link #arm} sees that the thread has stopped. */
    private synchronized boolean tryToStop(TimerDescriptor own) {
        timer = null;
        if (used) {
            timer = own;
            return false;
        }
        own.close();
        return true;
    }
}
