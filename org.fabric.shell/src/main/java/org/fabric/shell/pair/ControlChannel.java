package org.fabric.shell.pair;

import java.io.IOException;
import java.io.PushbackInputStream;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;
import java.util.Arrays;
import org.fabric.api.Address;
import org.fabric.api.AddressFormat;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;

/**
 * The TCP connection over which two processes introduce their endpoints and keep in step. A name travels as in
 * libfabric's {@code fi_pingpong}:
 *
 * <pre>
 * 0 length of the name (u32, big-endian)   4 address format (u32, host order)   8 the name
 * </pre>
 */
public final class ControlChannel implements AutoCloseable {
    private static final int SLICE_MILLIS = 10;

    private final Socket socket;
    private final PushbackInputStream input;
    private final Duration timeout;

    ControlChannel(Socket socket, Duration timeout) throws IOException {
        this.socket = socket;
        this.timeout = timeout;
        input = new PushbackInputStream(socket.getInputStream());
        socket.setTcpNoDelay(true);
    }

    /**
     * Connects once, without retrying.
     *
     * @param timeout how long the peer may take to accept, and later to send each field
     */
    public static ControlChannel connect(InetSocketAddress local, InetSocketAddress server, Duration timeout) {
        Socket socket = new Socket();
        try {
            socket.bind(local);
            socket.connect(server, Math.toIntExact(Math.max(1, timeout.toMillis())));
            // Where nothing listens, the kernel may pick the server's port to call from, and joins the two.
            if (socket.getLocalSocketAddress().equals(socket.getRemoteSocketAddress())) {
                socket.setSoLinger(true, 0);
                throw new ConnectException("Connection refused");
            }
            return new ControlChannel(socket, timeout);
        } catch (IOException e) {
            Sockets.close(socket);
            throw Sockets.failure("cannot connect to " + Sockets.text(server), e);
        }
    }

    /** Returns how long the peer may be silent. */
    public Duration timeout() {
        return timeout;
    }

    /** Sends no secret, for which the C tool has no room. Each side inserts the other. */
    public void sendName(Address name) {
        byte[] bytes = name.withoutSecret().bytes();
        write(ByteBuffer.allocate(Integer.BYTES).putInt(bytes.length).array());
        write(ByteBuffer.allocate(Integer.BYTES)
                .order(ByteOrder.nativeOrder())
                .putInt(name.format().code())
                .array());
        write(bytes);
    }

    public Address receiveName() throws InterruptedException {
        String what = "its address";
        int length = ByteBuffer.wrap(read(Integer.BYTES, what, () -> {})).getInt();
        if (length < 1 || length > Address.MAX_LENGTH) {
            throw violation("announced an address of " + Integer.toUnsignedString(length) + " bytes");
        }
        int code = ByteBuffer.wrap(read(Integer.BYTES, what, () -> {}))
                .order(ByteOrder.nativeOrder())
                .getInt();
        AddressFormat format = Arrays.stream(AddressFormat.values())
                .filter(candidate -> candidate.code() == code)
                .findFirst()
                .orElseThrow(() -> violation("uses the unknown address format " + Integer.toUnsignedString(code)));
        return Address.of(format, read(length, what, () -> {}));
    }

    /** Sends a field in one piece, because the C tool takes each with a single read. */
    public void write(byte[] field) {
        try {
            socket.getOutputStream().write(field);
        } catch (IOException e) {
            throw gone("it closed the control connection");
        }
    }

    /**
     * Reads a field within the timeout.
     *
     * @param what the field, for messages
     * @param progress runs now and then meanwhile, as the peer may be waiting for this side's endpoint
     */
    public byte[] read(int length, String what, Runnable progress) throws InterruptedException {
        byte[] field = new byte[length];
        long start = System.nanoTime();
        for (int filled = 0; filled < length; ) {
            int count = readSome(field, filled, SLICE_MILLIS);
            if (count < 0) {
                throw gone("it closed the control connection before it sent " + what);
            }
            filled += count;
            if (count == 0) {
                progress.run();
                checkPatience(start, what);
            }
        }
        return field;
    }

    /** Sleeps until a byte comes, however long that takes. Only {@link #close} ends the wait early. */
    public byte awaitByte() {
        byte[] one = new byte[1];
        if (readSome(one, 0, 0) < 0) {
            throw gone("it closed the control connection");
        }
        return one[0];
    }

    /** Says that nothing more will come, and waits within the timeout until the peer has said the same. */
    public void hangUp(Runnable progress) throws InterruptedException {
        try {
            socket.shutdownOutput();
        } catch (IOException e) {
            return; // The peer has hung up first.
        }
        long start = System.nanoTime();
        while (readSome(new byte[1], 0, SLICE_MILLIS) >= 0) {
            progress.run();
            checkPatience(start, "the end of the control connection");
        }
    }

    /** Returns what the peer has done lately, without consuming anything. */
    public State state() {
        byte[] one = new byte[1];
        int count = readSome(one, 0, 1);
        try {
            input.unread(one, 0, Math.max(count, 0));
        } catch (IOException e) {
            return State.CLOSED;
        }
        return count < 0 ? State.CLOSED : count == 0 ? State.SILENT : State.READABLE;
    }

    /**
     * Throws if a wait for the peer, begun at this {@link System#nanoTime()}, has lasted too long or is interrupted.
     */
    public void checkPatience(long start, String what) throws InterruptedException {
        if (Thread.interrupted()) {
            throw new InterruptedException();
        }
        if (System.nanoTime() - start > timeout.toNanos()) {
            throw new FabricException(
                    ErrorCode.TIMED_OUT,
                    "the peer did not send %s within %s ms: it is stuck, or its options differ"
                            .formatted(what, timeout.toMillis()));
        }
    }

    /** Returns the count of bytes: 0 if the time ran out, and -1 if the connection has ended. */
    private int readSome(byte[] target, int offset, int millis) {
        try {
            socket.setSoTimeout(millis);
            // One byte at a time: a longer read that timed out would lose a byte that was pushed back.
            int next = input.read();
            target[offset] = (byte) next;
            return next < 0 ? -1 : 1;
        } catch (SocketTimeoutException e) {
            return 0;
        } catch (IOException e) {
            return -1;
        }
    }

    /** Returns the error for a peer that has died or given up. */
    public static FabricException gone(String evidence) {
        return new FabricException(ErrorCode.PEER_GONE, "peer gone: " + evidence);
    }

    /** Returns the error for a peer that did something out of turn. */
    public static FabricException violation(String deed) {
        return new FabricException(
                ErrorCode.PROTOCOL_ERROR, "the peer " + deed + ": both sides must run this tool with the same options");
    }

    @Override
    public void close() {
        Sockets.close(socket);
    }

    /** What can be told of the peer from the connection. */
    public enum State {
        SILENT,
        READABLE,
        CLOSED
    }
}
