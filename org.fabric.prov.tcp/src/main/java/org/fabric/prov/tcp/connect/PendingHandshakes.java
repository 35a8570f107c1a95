package org.fabric.prov.tcp.connect;

import java.util.function.Consumer;
import java.util.function.ObjLongConsumer;
import org.fabric.api.Address;
import org.fabric.api.FabricException;
import org.fabric.prov.tcp.wire.Handshake;
import org.fabric.util.inet.SocketAddresses;
import org.fabric.util.libc.Libc;
import org.fabric.util.libc.TcpSockets;
import org.fabric.util.progress.Driver;
import org.fabric.util.progress.Engine;
import org.fabric.util.transfer.IntrusiveList;
import org.fabric.util.transfer.Violation;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The connections that a listener has accepted and whose handshake has not arrived whole. Nothing is known of these
 * callers, so they are bounded in number and in time, and the statistics call them strangers.
 */
final class PendingHandshakes {
    /** Beyond this many, the oldest is dropped. An endpoint that is dropped in this way dials again. */
    private static final int MAX_PENDING = 1024;

    private static final Logger LOG = LoggerFactory.getLogger(PendingHandshakes.class);

    private final Engine engine;
    private final Address address;
    private final Consumer<IncomingRequest> requests;

    /** The oldest comes first. */
    private final IntrusiveList<Caller> callers = new IntrusiveList<>();

    private int count;
    private long dropped;

    /** Takes the listener's address for the log, and what gets each request that has arrived whole. */
    PendingHandshakes(Engine engine, Address address, Consumer<IncomingRequest> requests) {
        this.engine = engine;
        this.address = address;
        this.requests = requests;
    }

    /** Takes over a socket that has just been accepted. */
    void add(int socket) {
        if (count == MAX_PENDING) {
            dropOldest("was the oldest of too many");
        }
        Caller caller =
                new Caller(socket, engine.clock().nanoTime() + engine.settings().connectNanos());
        callers.addLast(caller.node);
        count++;
        try {
            engine.watch(socket, () -> read(caller));
        } catch (FabricException e) {
            drop(caller, "could not be heard: " + e.getMessage());
            return;
        }
        read(caller);
    }

    /** Drops the oldest caller, and returns whether there was one. The reason completes a sentence about it. */
    boolean dropOldest(String reason) {
        Caller oldest = callers.first();
        if (oldest != null) {
            drop(oldest, reason);
        }
        return oldest != null;
    }

    /** Returns the time until {@link #tick} has work. */
    long nanosLeft(long nanoTime) {
        Caller oldest = callers.first();
        return oldest == null ? Driver.FOREVER : Math.max(0, oldest.deadlineNanos - nanoTime);
    }

    /** Drops the callers whose time has run out. */
    void tick(long nanoTime) {
        while (nanosLeft(nanoTime) == 0) {
            dropOldest("stayed silent");
        }
    }

    void statistics(ObjLongConsumer<String> sink) {
        sink.accept("tcp.strangers.waiting", count);
        sink.accept("tcp.strangers.dropped", dropped);
    }

    void close() {
        for (Caller caller = callers.first(); caller != null; caller = callers.first()) {
            Libc.close(release(caller));
        }
    }

    private void read(Caller caller) {
        Handshake handshake;
        try {
            handshake = caller.reader.read(caller.socket);
        } catch (Violation e) {
            drop(caller, "sent " + e.getMessage());
            return;
        }
        if (handshake != null) {
            handOver(caller, handshake);
        } else if (caller.reader.error() != 0) {
            drop(caller, "ended before its handshake");
        }
    }

    private void handOver(Caller caller, Handshake handshake) {
        byte[] from = TcpSockets.peerAddress(caller.socket);
        if (handshake.type() != Handshake.REQUEST || from.length == 0) {
            drop(caller, "made no request");
        } else {
            requests.accept(new IncomingRequest(release(caller), SocketAddresses.fromDualStack(from), handshake));
        }
    }

    private void drop(Caller caller, String reason) {
        LOG.debug("{} dropped a connection that {}", address, reason);
        dropped++;
        Libc.close(release(caller));
    }

    /** Forgets a caller, and returns its socket. */
    private int release(Caller caller) {
        caller.node.unlink();
        count--;
        engine.unwatch(caller.socket);
        return caller.socket;
    }

    private static final class Caller {
        final IntrusiveList.Node<Caller> node = new IntrusiveList.Node<>(this);
        final HandshakeReader reader = new HandshakeReader();
        final int socket;
        final long deadlineNanos;

        Caller(int socket, long deadlineNanos) {
            this.socket = socket;
            this.deadlineNanos = deadlineNanos;
        }
    }
}
