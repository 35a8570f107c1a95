package org.fabric.itest.tcp;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.stream.Stream;
import org.fabric.api.Address;

/** The protocol's bytes, written from libfabric's headers and docs/tcp.md, and not by the provider's own classes. */
final class Wire {
    static final int REQUEST = 0;
    static final int ACCEPTANCE = 1;
    static final int REJECTION = 6;
    static final int HANDSHAKE = 32;
    static final int CREDENTIALS = 24;
    static final long EXTENDED = 0x0001_6261_6667_726fL;

    static final int MESSAGE = 0;
    static final int TAGGED = 1;
    static final int READ = 2;
    static final int RESPONSE = 3;
    static final int WRITE = 4;
    static final int TAGGED_RTS = 5;
    static final int CTS = 6;
    static final int DATA = 7;
    static final int RTS = 64;
    static final int ATOMIC = 65;
    static final int ACK = 66;
    static final int NAK = 67;
    static final int CANCEL = 68;
    static final int CHUNK_END = 69;

    static final int HAS_DATA = 1;
    static final int NEEDS_ACK = 4;
    static final int FETCHES = 0x100;
    static final int HOLDS_MORE = 0x200;
    static final int BASE = 16;

    private Wire() {}

    static byte[] handshake(int type, boolean extended, long token, byte[] data) {
        return littleEndian(HANDSHAKE + data.length)
                .put((byte) 3)
                .put((byte) type)
                .putShort(Short.reverseBytes((short) data.length))
                .putInt(0)
                .putLong(extended ? EXTENDED : 0)
                .putLong(extended ? token : 0)
                .putLong(1)
                .put(data)
                .array();
    }

    static byte[] connectData(int version, int port, int process) {
        return ByteBuffer.allocate(8)
                .put(0, (byte) version)
                .putShort(2, (short) port)
                .putInt(4, process)
                .array();
    }

    /** Returns the credentials of a caller that has been given an address, and has no secret of its own. */
    static byte[] credentials(Address called, int callerPort) {
        String secret =
                called.toString().substring(called.withoutSecret().toString().length());
        return ByteBuffer.allocate(CREDENTIALS)
                .putLong(secret.isEmpty() ? 0 : digest("invitation" + secret, callerPort))
                .putLong(digest("identity", Tcp.port(called)))
                .array();
    }

    private static long digest(String text, long number) {
        try {
            byte[] input = concat(
                    text.getBytes(StandardCharsets.US_ASCII),
                    ByteBuffer.allocate(8).putLong(number).array());
            return ByteBuffer.wrap(MessageDigest.getInstance("SHA-256").digest(input))
                            .getLong()
                    | 1;
        } catch (NoSuchAlgorithmException e) {
            throw new AssertionError(e);
        }
    }

    /** Returns a header that claims a payload; {@code detail} has the count of ranges as its high byte. */
    static byte[] header(int op, int flags, int detail, long payload, long... fields) {
        int size = BASE + Long.BYTES * fields.length;
        ByteBuffer header = littleEndian(size)
                .put((byte) 3)
                .put((byte) op)
                .putShort((short) flags)
                .putShort((short) detail)
                .putShort((short) size)
                .putLong(size + payload);
        header.asLongBuffer().put(fields);
        return header.array();
    }

    static byte[] tagged(long tag, byte[] payload) {
        return concat(header(TAGGED, 0, 0, payload.length, tag), payload);
    }

    static byte[] acknowledgement() {
        return header(MESSAGE, 0, 2, 0);
    }

    static byte[] concat(byte[]... parts) {
        ByteArrayOutputStream all = new ByteArrayOutputStream();
        Stream.of(parts).forEach(all::writeBytes);
        return all.toByteArray();
    }

    static ByteBuffer littleEndian(int size) {
        return ByteBuffer.allocate(size).order(ByteOrder.LITTLE_ENDIAN);
    }
}
