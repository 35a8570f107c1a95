package org.fabric.prov.tcp.connect;

import org.fabric.api.Address;
import org.fabric.prov.tcp.wire.Handshake;
import org.fabric.util.endpoint.Applicant;
import org.fabric.util.inet.SocketAddresses;
import org.fabric.util.libc.Errno;
import org.fabric.util.libc.Libc;
import org.fabric.util.libc.TcpSockets;

/**
 * An accepted TCP connection whose handshake request has arrived whole, waiting to be accepted or rejected. Nothing
 * watches its socket meanwhile.
 */
public final class IncomingRequest implements Applicant {
    private final Handshake handshake;
    private final Address from;

    /** It is -1 once the request has been answered. */
    private int socket;

    private boolean left;

    IncomingRequest(int socket, Address from, Handshake handshake) {
        this.socket = socket;
        this.from = from;
        this.handshake = handshake;
    }

    public Handshake handshake() {
        return handshake;
    }

    @Override
    public Address from() {
        return from;
    }

    @Override
    public byte[] data() {
        return handshake.data();
    }

    /** Returns the address that the caller dialled. */
    public Address localAddress() {
        return SocketAddresses.fromDualStack(TcpSockets.localAddress(socket));
    }

    /** Returns whether the caller has given up, or has sent more without waiting for its answer. */
    public boolean hasLeft() {
        left = left || TcpSockets.receive(socket, new byte[1]) != -Errno.EAGAIN;
        return left;
    }

    /** Sends the acceptance, and hands the socket over. */
    public int accept(long token, byte[] data) {
        return answer(handshake.acceptance(token, data));
    }

    @Override
    public void reject(byte[] data) {
        if (socket >= 0) {
            Libc.close(answer(Handshake.rejection(data)));
        }
    }

    /** Rejects a caller that is the wrong type of endpoint. */
    void rejectType() {
        Libc.close(answer(Handshake.wrongType()));
    }

    /** The send needs no check: a new socket has room for a handshake, and a broken one fails its next call too. */
    private int answer(Handshake answer) {
        int answered = socket;
        socket = -1;
        TcpSockets.send(answered, answer.toBytes());
        return answered;
    }
}
