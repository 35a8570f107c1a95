package org.fabric.shell.pair;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.SocketTimeoutException;
import java.time.Duration;

/** Waits for the one peer that a run has. */
public final class ControlListener implements AutoCloseable {
    private static final int SLICE_MILLIS = 100;

    private final ServerSocket socket;

    private ControlListener(ServerSocket socket) {
        this.socket = socket;
    }

    /** Listens at an address; port 0 picks a free one. */
    public static ControlListener open(InetSocketAddress address) {
        try {
            return new ControlListener(new ServerSocket(address.getPort(), 1, address.getAddress()));
        } catch (IOException e) {
            throw Sockets.failure("cannot listen on " + Sockets.text(address), e);
        }
    }

    public InetSocketAddress address() {
        return new InetSocketAddress(socket.getInetAddress(), socket.getLocalPort());
    }

    /**
     * Takes one connection, and stops listening.
     *
     * @param timeout how long the peer may later take to send each field
     * @param check runs now and then meanwhile, and throws if there is no point in waiting
     */
    public ControlChannel accept(Duration timeout, Runnable check) throws InterruptedException {
        try (socket) {
            socket.setSoTimeout(SLICE_MILLIS);
            while (!Thread.interrupted()) {
                try {
                    return new ControlChannel(socket.accept(), timeout);
                } catch (SocketTimeoutException e) {
                    check.run();
                }
            }
            throw new InterruptedException();
        } catch (IOException e) {
            throw Sockets.failure("cannot accept on " + Sockets.text(address()), e);
        }
    }

    @Override
    public void close() {
        Sockets.close(socket);
    }
}
