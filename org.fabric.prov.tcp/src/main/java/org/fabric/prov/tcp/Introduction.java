package org.fabric.prov.tcp;

import java.nio.ByteBuffer;
import java.util.Arrays;
import org.fabric.util.mesh.Credentials;
import org.fabric.util.mesh.Rejection;
import org.jspecify.annotations.Nullable;

/**
 * The private data with which unconnected endpoints greet each other: libfabric's {@code xnet_rdm_cm}.
 *
 * <pre>
 * 0 version, with CHECKED in an acceptance   1 features   2 listening port (big-endian)   4 process id (big-endian)
 * 8 {@link Credentials}, from one of ours
 * </pre>
 *
 * libfabric only compares the process id, and rejects a caller that has the same one as a connection it holds. So we
 * give part of the link's token, and can replace a connection whose end it has missed.
 */
final class Introduction {
    /** Version 1 adds the rendezvous of tagged messages. */
    static final int VERSION = 1;

    private static final int CHECKED = 0x80;
    private static final int SIZE = 8;
    private static final int PORT = 2;
    private static final int PROCESS = 4;

    final @Nullable Credentials credentials;
    private final Greeting greeting;
    private final ByteBuffer bytes;

    /** Reads the data of a greeting that {@link #isIn} accepts. */
    Introduction(Greeting greeting) {
        credentials = Credentials.read(greeting.data, SIZE);
        this.greeting = greeting;
        bytes = ByteBuffer.wrap(greeting.data);
    }

    /** Returns whether a greeting is an unconnected endpoint's. A connected one's has the application's data. */
    static boolean isIn(Greeting greeting) {
        byte[] data = greeting.data;
        if (greeting.type == Greeting.REJECTION) {
            return data.length == SIZE || reason(greeting) != null;
        }
        return greeting.extended == greeting.hasToken()
                && (data.length == SIZE
                        || (data.length == SIZE + Credentials.SIZE && Credentials.read(data, SIZE) != null));
    }

    static byte[] request(int port, long token, Credentials own) {
        return own.appendTo(encode(VERSION, port, token));
    }

    /** Returns the data that answers this request. */
    byte[] answer(long token, Credentials own) {
        byte[] data = encode(allowsRendezvous() ? VERSION | CHECKED : 0, port(), token);
        return credentials == null ? data : own.appendTo(data);
    }

    /** Returns the data that rejects this request. As in libfabric, it starts with the request's own. */
    byte[] rejection(Rejection why) {
        byte[] data = Arrays.copyOf(greeting.data, SIZE);
        return credentials == null ? data : why.appendTo(data);
    }

    /** Returns the reason in a rejection, or null if it is libfabric's. */
    static @Nullable Rejection reason(Greeting rejection) {
        return Rejection.read(rejection.data, SIZE);
    }

    int port() {
        return bytes.getChar(PORT);
    }

    /** Returns what tells the peer from its successor. A process id cannot, where both are in one process. */
    long token() {
        return greeting.extended ? greeting.token : Integer.toUnsignedLong(bytes.getInt(PROCESS));
    }

    /** An old libfabric echoes any version, so in an acceptance only a checked one counts. */
    boolean allowsRendezvous() {
        int version = Byte.toUnsignedInt(bytes.get(0));
        return greeting.type == Greeting.REQUEST ? version != 0 : version == (VERSION | CHECKED);
    }

    private static byte[] encode(int version, int port, long token) {
        return ByteBuffer.allocate(SIZE)
                .put(0, (byte) version)
                .putShort(PORT, (short) port)
                .putInt(PROCESS, (int) token | 1)
                .array();
    }
}
