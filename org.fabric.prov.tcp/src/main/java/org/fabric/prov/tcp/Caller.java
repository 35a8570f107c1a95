package org.fabric.prov.tcp;

import org.fabric.api.Address;
import org.fabric.util.endpoint.Applicant;
import org.fabric.util.inet.SocketAddresses;
import org.fabric.util.libc.Errno;
import org.fabric.util.libc.Libc;
import org.fabric.util.libc.TcpSockets;

/** An accepted TCP connection whose request has arrived whole, and waits to be accepted or rejected. */
final class Caller implements Applicant {
    final Greeting request;
    private final Address from;
    private int socket;
    private boolean left;

    Caller(int socket, Address from, Greeting request) {
        this.socket = socket;
        this.from = from;
        this.request = request;
    }

    @Override
    public Address from() {
        return from;
    }

    @Override
    public byte[] data() {
        return request.data;
    }

    Address localAddress() {
        return SocketAddresses.fromDualStack(TcpSockets.localAddress(socket));
    }

    /** Returns whether it has given up, or has spoken out of turn. */
    boolean hasLeft() {
        left = left || TcpSockets.receive(socket, new byte[1]) != -Errno.EAGAIN;
        return left;
    }

    /** Answers, and hands the socket over. A new socket has room for that, and one that has broken says so again. */
    int accept(long token, byte[] data) {
        return answer(new Greeting(Greeting.ACCEPTANCE, request.extended, token, data));
    }

    @Override
    public void reject(byte[] data) {
        if (socket >= 0) {
            Libc.close(answer(new Greeting(Greeting.REJECTION, false, 0, data)));
        }
    }

    /** Rejects a caller that is the wrong type of endpoint. */
    void rejectType() {
        Libc.close(answer(new Greeting(Greeting.REJECTION, true, 0, new byte[0])));
    }

    private int answer(Greeting greeting) {
        int answered = socket;
        socket = -1;
        TcpSockets.send(answered, greeting.toBytes());
        return answered;
    }
}
