package org.fabric.itest.tcp;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.util.Arrays;
import org.fabric.api.Peer;
import org.fabric.itest.faults.Station;

/** A plain socket in place of a station's peer. Whenever it waits, the station makes progress. */
final class Mock implements AutoCloseable {
    /** The port at which it claims to listen: that of its own socket, so that no other program has it. */
    final int port;

    private final Station station;
    private final SocketChannel socket;
    private final ByteBuffer dropped = ByteBuffer.allocate(1 << 14);
    private boolean ended;

    Mock(Station station, SocketChannel socket) throws IOException {
        this.station = station;
        this.socket = socket;
        socket.configureBlocking(false);
        socket.setOption(StandardSocketOptions.TCP_NODELAY, true);
        port = socket.socket().getLocalPort();
    }

    static InetSocketAddress loopback(int port) {
        return new InetSocketAddress("127.0.0.1", port);
    }

    Mock introduce(boolean extended) throws InterruptedException {
        assertThat(request(extended, port, 1)).isEqualTo(Wire.ACCEPTANCE);
        return this;
    }

    /** Asks to connect as the endpoint at a port, with the station's secret, and returns the type of the answer. */
    int request(boolean extended, int from, int token) throws InterruptedException {
        write(invitedRequest(extended, from, token));
        return readHandshake()[1];
    }

    byte[] invitedRequest(boolean extended, int from, int token) {
        byte[] credentials = Wire.credentials(station.endpoint.address(), from);
        return Wire.handshake(
                Wire.REQUEST, extended, token, Wire.concat(Wire.connectData(1, from, token), credentials));
    }

    /** Reads a handshake with its data. */
    byte[] readHandshake() throws InterruptedException {
        byte[] start = read(Wire.HANDSHAKE);
        return Wire.concat(start, read(ByteBuffer.wrap(start).getChar(2)));
    }

    Peer peer() {
        return station.insert("fi_sockaddr_in://127.0.0.1:" + port);
    }

    /** Writes all the bytes, unless the station hangs up first. */
    void write(byte[]... parts) throws InterruptedException {
        ByteBuffer bytes = ByteBuffer.wrap(Wire.concat(parts));
        station.runUntil("room in the socket", () -> offer(bytes));
    }

    /** Writes as much as the socket takes, and returns whether it is done with the bytes. */
    boolean offer(ByteBuffer bytes) {
        try {
            int count;
            do {
                // The JDK copies all that it is given, however little of it the socket takes.
                count = socket.write(bytes.slice(bytes.position(), Math.min(bytes.remaining(), 1 << 16)));
                bytes.position(bytes.position() + count);
            } while (count > 0);
        } catch (IOException e) {
            ended = true;
        }
        return ended || !bytes.hasRemaining();
    }

    byte[] read(int count) throws InterruptedException {
        ByteBuffer bytes = ByteBuffer.allocate(count);
        station.runUntil(count + " bytes", () -> !fill(bytes) || !bytes.hasRemaining());
        assertThat(bytes.position()).as("bytes before the station hung up").isEqualTo(count);
        return bytes.array();
    }

    /** Reads a header, whose sequence number it ignores, and a payload. */
    void expect(byte[] header, byte[]... payload) throws InterruptedException {
        byte[] found = read(header.length);
        found[7] = 0;
        assertThat(found).isEqualTo(header);
        for (byte[] part : payload) {
            assertThat(Arrays.mismatch(read(part.length), part))
                    .as("the first wrong byte")
                    .isEqualTo(-1);
        }
    }

    /** Drops what the station sends, until it hangs up. */
    void awaitHangUp() throws InterruptedException {
        station.runUntil("the station to hang up", this::hasHungUp);
    }

    /** Drops what has arrived, and returns whether the other side has hung up. */
    boolean hasHungUp() {
        return !fill(dropped.clear());
    }

    /** Says that nothing more will come. */
    void finish() {
        try {
            socket.shutdownOutput();
        } catch (IOException e) {
            ended = true;
        }
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }

    private boolean fill(ByteBuffer bytes) {
        try {
            return socket.read(bytes) >= 0;
        } catch (IOException e) {
            return false;
        }
    }
}
