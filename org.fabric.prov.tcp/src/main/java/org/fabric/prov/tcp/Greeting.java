package org.fabric.prov.tcp;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import org.fabric.util.libc.Errno;
import org.fabric.util.libc.TcpSockets;
import org.fabric.util.transfer.Violation;
import org.jspecify.annotations.Nullable;

/**
 * The first bytes in each direction of a connection: libfabric's {@code ofi_ctrl_hdr}, and private data.
 *
 * <pre>
 *  0 version 3   1 type   2 length of the data (big-endian)   4 zero
 *  8 EXTENDED, or zero
 * 16 token, or zero
 * 24 the number 1, in the sender's byte order; zero in a rejection
 * 32 data
 * </pre>
 *
 * libfabric leaves bytes 8 to 23 zero and does not read them. A connection uses the extension if both greetings ask.
 * Only unconnected endpoints have a token. A rejection is EXTENDED if the caller is the wrong type of endpoint.
 */
final class Greeting {
    static final int REQUEST = 0;
    static final int ACCEPTANCE = 1;
    static final int REJECTION = 6;
    static final int SIZE = 32;
    static final int MAX_DATA = 256;

    /** "orgfab" and the version of the extension. */
    static final long EXTENDED = 0x0001_6261_6667_726fL;

    private static final int VERSION = 3;
    private static final int TYPE = 1;
    private static final int LENGTH = 2;
    private static final int EXTENSION = 8;
    private static final int TOKEN = 16;
    private static final int ONE = 24;

    final int type;
    final boolean extended;
    final long token;
    final byte[] data;

    Greeting(int type, boolean extended, long token, byte[] data) {
        this.type = type;
        this.extended = extended;
        this.token = token;
        this.data = data;
    }

    /** Returns whether it is from one of our unconnected endpoints. */
    boolean hasToken() {
        return extended && token != 0;
    }

    byte[] toBytes() {
        return ByteBuffer.allocate(SIZE + data.length)
                .put(0, (byte) VERSION)
                .put(TYPE, (byte) type)
                .putShort(LENGTH, (short) data.length)
                .order(ByteOrder.LITTLE_ENDIAN)
                .putLong(EXTENSION, extended ? EXTENDED : 0)
                .putLong(TOKEN, extended ? token : 0)
                .putLong(ONE, type == REJECTION ? 0 : 1)
                .put(SIZE, data)
                .array();
    }

    /** Gathers a greeting from a socket, and takes no byte that follows it. */
    static final class Collector {
        private final ByteBuffer bytes = ByteBuffer.allocate(SIZE + MAX_DATA).order(ByteOrder.LITTLE_ENDIAN);
        private int error;

        /**
         * Returns the greeting, or null if it is not whole yet or there is an {@link #error()}.
         *
         * @throws Violation if the bytes are something else
         */
        @Nullable
        Greeting read(int socket) {
            for (int missing = missing(); missing > 0; missing = missing()) {
                byte[] part = new byte[missing];
                int count = TcpSockets.receive(socket, part);
                if (count <= 0) {
                    error = count == -Errno.EAGAIN ? 0 : count == 0 ? Errno.ECONNRESET : -count;
                    return null;
                }
                bytes.put(part, 0, count);
            }
            int type = bytes.get(TYPE);
            if (type != REJECTION && bytes.getLong(ONE) != 1) {
                throw new Violation("a greeting that is not little-endian");
            }
            return new Greeting(
                    type,
                    bytes.getLong(EXTENSION) == EXTENDED,
                    bytes.getLong(TOKEN),
                    Arrays.copyOfRange(bytes.array(), SIZE, bytes.position()));
        }

        /** Returns why the connection has ended, or 0. */
        int error() {
            return error;
        }

        private int missing() {
            if (bytes.position() > 0 && bytes.get(0) != VERSION) {
                throw new Violation("the byte 0x%02x in place of libfabric's greeting", bytes.get(0));
            }
            int length = bytes.position() < SIZE ? 0 : Character.reverseBytes(bytes.getChar(LENGTH));
            if (length > MAX_DATA) {
                throw new Violation("a greeting with %d bytes of data, where %d are the most", length, MAX_DATA);
            }
            return SIZE + length - bytes.position();
        }
    }
}
