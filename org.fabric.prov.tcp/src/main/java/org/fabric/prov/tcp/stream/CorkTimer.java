package org.fabric.prov.tcp.stream;

import java.util.concurrent.locks.LockSupport;
import org.fabric.util.libc.TcpSockets;

/**
 * Bounds the time for which a domain's corked bytes wait if the application stops calling the library, which the kernel
 * alone would let grow to 200 ms. One socket of a domain is corked at a time.
 *
 * <p>Its thread runs only while sockets keep being corked. It makes one system call at most in a tick, and never takes the
 * domain's lock. The other methods need that lock.
 */
final class CorkTimer {
    private static final int NONE = -1;
    private static final long TICK_NANOS = 1_000_000;
    private static final int IDLE_TICKS = 50;

    private final TcpSockets domainScratch = new TcpSockets();
    private final TcpSockets threadScratch = new TcpSockets();
    private volatile int corked = NONE;
    private volatile boolean used;
    private volatile boolean running;

    /** Returns false if no socket may be corked, because there is no thread to be had. */
    boolean arm(int socket) {
        if (corked != socket) {
            uncork(corked);
        }
        corked = socket;
        used = true;
        return running || start();
    }

    /** Hears that a write has sent what a socket held. */
    void disarm(int socket) {
        if (corked == socket) {
            corked = NONE;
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

    private synchronized boolean start() {
        if (!running) {
            Thread thread = new Thread(null, this::run, "fabric-tcp-cork", 0, false);
            thread.setDaemon(true);
            thread.setContextClassLoader(null);
            try {
                thread.start();
                running = true;
            } catch (OutOfMemoryError e) {
                corked = NONE;
            }
        }
        return running;
    }

    private void run() {
        int idleTicks = 0;
        while (idleTicks < IDLE_TICKS || !tryToStop()) {
            LockSupport.parkNanos(TICK_NANOS);
            idleTicks = tick() ? 0 : idleTicks + 1;
        }
    }

    /** Returns whether a socket has been corked since the last tick. */
    private synchronized boolean tick() {
        if (used) {
            // A conversation that goes on sends its own corked bytes.
            used = false;
            return true;
        }
        int socket = corked;
        if (socket != NONE) {
            threadScratch.push(socket);
        }
        return false;
    }

    /** Either this sees that a socket has just been corked, or {@link #arm} sees that the thread has stopped. */
    private synchronized boolean tryToStop() {
        running = false;
        running = used;
        return !running;
    }
}
