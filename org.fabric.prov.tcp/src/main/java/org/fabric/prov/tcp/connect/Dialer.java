package org.fabric.prov.tcp.connect;

import java.util.Arrays;
import java.util.Optional;
import org.fabric.api.Address;
import org.fabric.api.FabricException;
import org.fabric.prov.tcp.wire.Handshake;
import org.fabric.util.inet.SocketAddresses;
import org.fabric.util.libc.Errno;
import org.fabric.util.libc.Libc;
import org.fabric.util.libc.TcpSockets;
import org.fabric.util.progress.Engine;
import org.fabric.util.transfer.Violation;

/** One attempt to connect. It sends a handshake request, and waits for the answer. */
public final class Dialer {
    private final Engine engine;
    private final Outcome outcome;
    private final HandshakeReader answer = new HandshakeReader();

    private final byte[] local;
    private final byte[] remote;

    /** The socket, or the error with which connecting failed at once. */
    private int socket;

    private byte[] unsent;
    private boolean mayRedial = true;

    /** Makes the dialers of one interface. */
    public interface Factory {
        /** Returns an attempt that has started to connect, and that reports nothing before {@link Dialer#start()}. */
        Dialer dial(Address from, Address to, Handshake request, Outcome outcome);
    }

    /** Hears how an attempt ends. Exactly one of the abstract methods is called, unless the attempt is closed first. */
    public interface Outcome {
        /** Hears that the other host has taken the connection, and that the request is on its way. */
        default void requested(int socket) {}

        /** Takes over the socket, which is not watched. */
        void accepted(int socket, Handshake answer);

        /** Hears that the listener has said no. */
        void rejected(Handshake answer);

        /** Hears that the connection could not be made, or has ended before the answer. */
        void broke(int errno);

        /** Hears that the answer is not a handshake. */
        void violated(Violation violation);
    }

    /** Starts to connect, and reports nothing before {@link #start()}. */
    public Dialer(Engine engine, byte[] from, byte[] to, Handshake request, Outcome outcome) {
        this.engine = engine;
        this.outcome = outcome;
        unsent = request.toBytes();
        socket = TcpSockets.connect(from, to);
        local = socket < 0 ? from : TcpSockets.localAddress(socket);
        remote = to;
    }

    /** Returns the address that it calls from, unless connecting has failed at once. */
    public Optional<Address> localAddress() {
        return socket < 0 ? Optional.empty() : Optional.of(SocketAddresses.fromNative(local));
    }

    /** Sends the request. Within one host the connection stands or has been refused already, so that needs no poll. */
    public void start() {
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
    public boolean isConnected() {
        return socket >= 0 && TcpSockets.peerAddress(socket).length > 0;
    }

    /** Gives the attempt up, unless it has ended. */
    public void close() {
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
        Handshake handshake;
        try {
            handshake = answer.read(socket);
            if (handshake != null
                    && handshake.type() != Handshake.ACCEPTANCE
                    && handshake.type() != Handshake.REJECTION) {
                throw new Violation("a handshake of type %d as its answer", handshake.type());
            }
        } catch (Violation e) {
            close();
            outcome.violated(e);
            return;
        }
        if (answer.error() != 0) {
            close();
            outcome.broke(answer.error());
        } else if (handshake != null && handshake.type() == Handshake.REJECTION) {
            close();
            outcome.rejected(handshake);
        } else if (handshake != null) {
            outcome.accepted(release(), handshake);
        }
    }

    private int release() {
        int released = socket;
        engine.unwatch(released);
        socket = -1;
        return released;
    }
}
