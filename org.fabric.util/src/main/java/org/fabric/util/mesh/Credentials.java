package org.fabric.util.mesh;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import org.jspecify.annotations.Nullable;

/**
 * What our endpoints append to libfabric's private data in a request or an acceptance. libfabric ignores it.
 *
 * <pre>
 * 0 invitation   8 identity   16 echo
 * </pre>
 *
 * A secret itself never travels, so whoever has taken over a stale address's port does not learn it.
 *
 * @param invitation a digest of the receiver's secret and the sender's port, or 0 if the sender has no such secret
 * @param identity a digest of the sender's own secret, which may be empty, and the receiver's port; never 0
 * @param echo in a call back, the token of the request that caused it; otherwise 0
 */
public record Credentials(long invitation, long identity, long echo) {
    /** The bytes that credentials take. */
    public static final int SIZE = 3 * Long.BYTES;

    /** Returns the credentials at an index of some private data, or null if the data is too short or has only padding there. */
    public static @Nullable Credentials read(byte[] data, int index) {
        if (data.length < index + SIZE) {
            return null;
        }
        ByteBuffer bytes = ByteBuffer.wrap(data, index, SIZE);
        Credentials read = new Credentials(bytes.getLong(), bytes.getLong(), bytes.getLong());
        return read.identity == 0 ? null : read;
    }

    /** Returns libfabric's private data followed by these. */
    public byte[] appendTo(byte[] data) {
        return ByteBuffer.allocate(data.length + SIZE)
                .put(data)
                .putLong(invitation)
                .putLong(identity)
                .putLong(echo)
                .array();
    }

    /** Returns the identity in a peer's credentials, or 0 for libfabric, which shows none. */
    static long identityIn(@Nullable Credentials shown) {
        return shown == null ? 0 : shown.identity;
    }

    static long invitation(String receiverSecret, int senderPort) {
        return receiverSecret.isEmpty() ? 0 : digest("invitation" + receiverSecret, senderPort);
    }

    static long identity(String senderSecret, int receiverPort) {
        return digest("identity" + senderSecret, receiverPort);
    }

    /** Returns a number by which a token can be recognised, and not found out. */
    static long voucher(long token) {
        return digest("voucher", token);
    }

    private static long digest(String text, long number) {
        try {
            MessageDigest sha = MessageDigest.getInstance("SHA-256");
            sha.update(text.getBytes(StandardCharsets.US_ASCII));
            byte[] digest =
                    sha.digest(ByteBuffer.allocate(Long.BYTES).putLong(number).array());
            return ByteBuffer.wrap(digest).getLong() | 1;
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("every Java platform has SHA-256", e);
        }
    }
}
