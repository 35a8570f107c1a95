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

    /** The thread pushes at each of these, since bytes may be corked long after {@link #arm} if their writer is descheduled. */
    private static final int TICKS_BEFORE_END = 25;

    private final TcpSockets domainScratch = new TcpSockets();
    private final TcpSockets threadScratch = new TcpSockets();
    private volatile int corked = NONE;

    // When the timer was last postponed, and whether there was one.
    private long postponedNanos = System.nanoTime() - POSTPONE_NANOS;
    private boolean postponed;

    // The monitor guards these. There is a timer while there is a thread.
    private @Nullable TimerDescriptor timer;
    private int ticks;

    /** Returns false if no socket may be corked, because there is no thread or descriptor to be had. */
    boolean arm(int socket) {
        if (corked != socket) {
            uncork(corked);
        }
        // The kernel's timer follows this clock, and not the domain's.
        long now = System.nanoTime();
        if (now - postponedNanos >= POSTPONE_NANOS) {
            postponedNanos = now;
            postponed = postpone();
        }
        corked = postponed ? socket : NONE;
        return postponed;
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

    private synchronized boolean postpone() {
        try {
            if (timer == null) {
                timer = start();
            }
        } catch (FabricException | OutOfMemoryError e) {
            return false;
        }
        ticks = 0;
        timer.set(TICK_NANOS);
        return true;
    }

    private TimerDescriptor start() {
        TimerDescriptor created = new TimerDescriptor();
        try {
            Thread thread = new Thread(null, () -> run(created), "fabric-tcp-cork", 0, false);
            thread.setDaemon(true);
            thread.setContextClassLoader(null);
            thread.start();
            return created;
        } catch (OutOfMemoryError e) {
            created.close();
            throw e;
        }
    }

    private void run(TimerDescriptor own) {
        do {
            own.await();
        } while (tick(own));
    }

    /** Returns whether the thread goes on. */
    private synchronized boolean tick(TimerDescriptor own) {
        int socket = corked;
        if (socket != NONE) {
            threadScratch.push(socket);
        }
        if (++ticks < TICKS_BEFORE_END) {
            own.set(TICK_NANOS);
            return true;
        }
        own.close();
        timer = null;
        return false;
    }
}
