package org.fabric.prov.tcp.wire;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.fabric.util.transfer.Violation;

/**
 * The first bytes in each direction of a connection: libfabric's {@code ofi_ctrl_hdr}, followed by private data. The
 * side that dialled sends a request, and the other answers with an acceptance or a rejection.
 *
 * <pre>
 *  0 version 3   1 type   2 length of the data (big-endian)   4 zero
 *  8 "orgfab" and the version of the extension, or zero
 * 16 token, or zero
 * 24 the number 1, in the sender's byte order; zero in a rejection
 * 32 data
 * </pre>
 *
 * libfabric leaves bytes 8 to 23 zero, and does not read them.
 */
public final class Handshake {
    public static final int REQUEST = 0;
    public static final int ACCEPTANCE = 1;
    public static final int REJECTION = 6;

    public static final int MAX_DATA = 256;

    private static final int HEADER_SIZE = 32;
    private static final int VERSION = 3;
    private static final long EXTENDED = 0x0001_6261_6667_726fL;

    private static final int TYPE = 1;
    private static final int LENGTH = 2;
    private static final int EXTENSION = 8;
    private static final int TOKEN = 16;
    private static final int ONE = 24;

    private final int type;
    private final boolean extended;
    private final long token;
    private final byte[] data;

    private Handshake(int type, boolean extended, long token, byte[] data) {
        this.type = type;
        this.extended = extended;
        this.token = token;
        this.data = data;
    }

    /** Returns a request that offers the extension. Only an unconnected endpoint has a token other than 0. */
    public static Handshake request(long token, byte[] data) {
        return new Handshake(REQUEST, true, token, data);
    }

    public static Handshake rejection(byte[] data) {
        return new Handshake(REJECTION, false, 0, data);
    }

    /** Returns the rejection of a caller that is the wrong type of endpoint. */
    public static Handshake wrongType() {
        return new Handshake(REJECTION, true, 0, new byte[0]);
    }

    /** Returns a buffer in which to collect a handshake, for {@link #missingBytes} and {@link #parse}. */
    public static ByteBuffer newBuffer() {
        return ByteBuffer.allocate(HEADER_SIZE + MAX_DATA).order(ByteOrder.LITTLE_ENDIAN);
    }

    /**
     * Returns how many more bytes are known to belong to the handshake that a buffer holds up to its position.
     *
     * @throws Violation as soon as the bytes cannot be a handshake
     */
    public static int missingBytes(ByteBuffer bytes) {
        if (bytes.position() > 0 && bytes.get(0) != VERSION) {
            throw new Violation("the byte 0x%02x in place of libfabric's handshake", bytes.get(0));
        }
        int length = bytes.position() < HEADER_SIZE ? 0 : Character.reverseBytes(bytes.getChar(LENGTH));
        if (length > MAX_DATA) {
            throw new Violation("a handshake with %d bytes of data, where %d are the most", length, MAX_DATA);
        }
        return HEADER_SIZE + length - bytes.position();
    }

    /**
     * Reads a handshake of which no bytes are missing.
     *
     * @throws Violation if its sender is big-endian
     */
    public static Handshake parse(ByteBuffer bytes) {
        int type = bytes.get(TYPE);
        if (type != REJECTION && bytes.getLong(ONE) != 1) {
            throw new Violation("a handshake that is not little-endian");
        }
        byte[] data = new byte[bytes.position() - HEADER_SIZE];
        bytes.get(HEADER_SIZE, data);
        return new Handshake(type, bytes.getLong(EXTENSION) == EXTENDED, bytes.getLong(TOKEN), data);
    }

    /** Returns the acceptance of this request, which agrees to the extension if the request offers it. */
    public Handshake acceptance(long ownToken, byte[] ownData) {
        return new Handshake(ACCEPTANCE, extended, ownToken, ownData);
    }

    public int type() {
        return type;
    }

    /** Returns whether the sender speaks {@link Dialect#EXTENDED}. */
    public boolean extended() {
        return extended;
    }

    public boolean isWrongType() {
        return type == REJECTION && extended;
    }

    /** Returns whether the sender is one of our unconnected endpoints. */
    public boolean hasToken() {
        return extended && token != 0;
    }

    /** Returns the random number that tells a new connection from a late attempt at an earlier one. */
    public long token() {
        return token;
    }

    public byte[] data() {
        return data;
    }

    public byte[] toBytes() {
        return ByteBuffer.allocate(HEADER_SIZE + data.length)
                .put(0, (byte) VERSION)
                .put(TYPE, (byte) type)
                .putShort(LENGTH, (short) data.length)
                .order(ByteOrder.LITTLE_ENDIAN)
                .putLong(EXTENSION, extended ? EXTENDED : 0)
                .putLong(TOKEN, extended ? token : 0)
                .putLong(ONE, type == REJECTION ? 0 : 1)
                .put(HEADER_SIZE, data)
                .array();
    }
}
