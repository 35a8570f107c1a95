package org.fabric.prov.tcp.connect;

import java.nio.ByteBuffer;
import org.fabric.prov.tcp.wire.Handshake;
import org.fabric.util.libc.Errno;
import org.fabric.util.libc.TcpSockets;
import org.fabric.util.transfer.Violation;
import org.jspecify.annotations.Nullable;

/** Collects a handshake from a socket, and takes no byte that follows it. */
final class HandshakeReader {
    private final ByteBuffer bytes = Handshake.newBuffer();
    private int error;

    /**
     * Returns the handshake, or null if it is not whole yet or there is an {@link #error()}.
     *
     * @throws Violation if the bytes are something else
     */
    @Nullable
    Handshake read(int socket) {
        for (int missing = Handshake.missingBytes(bytes); missing > 0; missing = Handshake.missingBytes(bytes)) {
            byte[] part = new byte[missing];
            int count = TcpSockets.receive(socket, part);
            if (count <= 0) {
                error = count == -Errno.EAGAIN ? 0 : count == 0 ? Errno.ECONNRESET : -count;
                return null;
            }
            bytes.put(part, 0, count);
        }
        return Handshake.parse(bytes);
    }

    /** Returns the errno with which the connection has ended, or 0. */
    int error() {
        return error;
    }
}
