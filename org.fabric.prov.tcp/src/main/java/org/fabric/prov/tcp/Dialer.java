package org.fabric.prov.tcp;

import java.util.Arrays;
import java.util.Optional;
import org.fabric.api.Address;
import org.fabric.api.FabricException;
import org.fabric.util.inet.SocketAddresses;
import org.fabric.util.libc.Errno;
import org.fabric.util.libc.Libc;
import org.fabric.util.libc.TcpSockets;
import org.fabric.util.progress.Engine;
import org.fabric.util.transfer.Violation;

/** One attempt to connect: it sends a request, and waits for the answer. */
final class Dialer {
    private final Engine engine;
    private final Outcome outcome;
    private final Greeting.Collector answer = new Greeting.Collector();

    private final byte[] local;
    private final byte[] remote;

    /** The socket, or the error with which connecting failed at once. */
    private int socket;

    private byte[] unsent;
    private boolean mayRedial = true;

    /** Exactly one of the abstract methods is called, unless the attempt is closed first. */
    interface Outcome {
        /** Hears that the other host has taken the connection, and that the request is on its way. */
        default void requested(int socket) {}

        /** Takes over the socket, which is not watched. */
        void accepted(int socket, Greeting answer);

        void rejected(Greeting answer);

        void broke(int errno);

        void misunderstood(Violation violation);
    }

    /** Starts to connect, and reports nothing before {@link #start()}. */
    Dialer(Engine engine, byte[] from, byte[] to, Greeting request, Outcome outcome) {
        this.engine = engine;
        this.outcome = outcome;
        unsent = request.toBytes();
        socket = TcpSockets.connect(from, to);
        local = socket < 0 ? from : TcpSockets.localAddress(socket);
        remote = to;
    }

    Optional<Address> localAddress() {
        return socket < 0 ? Optional.empty() : Optional.of(SocketAddresses.fromNative(local));
    }

    /** Within one host the connection stands or has been refused already, so the request need not wait for a poll. */
    void start() {
        if (socket < 0) {
            outcome.broke(-socket);
            return;
        }
        try {
            engine.watch(socket, Engine.OUTPUT, events -> send());
        } catch (FabricException e) {
            close();
            throw e;
        }
        send();
    }

    /** Returns whether the other host has taken the connection. */
    boolean isConnected() {
        return socket >= 0 && TcpSockets.peerAddress(socket).length > 0;
    }

    void close() {
        if (socket >= 0) {
            Libc.close(release());
        }
    }

    private void send() {
        int count = hasReachedItself() ? -Errno.ECONNREFUSED : TcpSockets.send(socket, unsent);
        if (count == unsent.length) {
            engine.watch(socket, this::receive);
            outcome.requested(socket);
        } else if (count >= 0) {
            mayRedial = false;
            unsent = Arrays.copyOfRange(unsent, count, unsent.length);
        } else if (count != -Errno.EAGAIN) {
            close();
            // The kernel's search for the host may have begun before this call, while a link was still down.
            if (count != -Errno.EHOSTUNREACH || !redial()) {
                outcome.broke(-count);
            }
        }
    }

    /** Where nothing listens at a port of this host, the kernel may pick that port to call from, and joins the two. */
    private boolean hasReachedItself() {
        return Arrays.equals(TcpSockets.localAddress(socket), TcpSockets.peerAddress(socket));
    }

    /** Connects once more from the same port, and returns whether that has begun. */
    private boolean redial() {
        if (!mayRedial) {
            return false;
        }
        mayRedial = false;
        try {
            socket = TcpSockets.connect(local, remote);
            if (socket >= 0) {
                engine.watch(socket, Engine.OUTPUT, events -> send());
            }
        } catch (FabricException e) {
            close();
        }
        return socket >= 0;
    }

    private void receive() {
        Greeting greeting;
        try {
            greeting = answer.read(socket);
            if (greeting != null && greeting.type != Greeting.ACCEPTANCE && greeting.type != Greeting.REJECTION) {
                throw new Violation("a greeting of type %d as its answer", greeting.type);
            }
        } catch (Violation e) {
            close();
            outcome.misunderstood(e);
            return;
        }
        if (answer.error() != 0) {
            close();
            outcome.broke(answer.error());
        } else if (greeting != null && greeting.type == Greeting.REJECTION) {
            close();
            outcome.rejected(greeting);
        } else if (greeting != null) {
            outcome.accepted(release(), greeting);
        }
    }

    private int release() {
        int released = socket;
        engine.unwatch(released);
        socket = -1;
        return released;
    }
}
