package org.fabric.util.mesh;

import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Why one of our endpoints has rejected a request. It follows libfabric's private data, where libfabric ignores it.
 *
 * <pre>
 * 0 "orgfab"   6 zero   7 reason   8 voucher
 * </pre>
 */
public final class Rejection {
    /** The caller has no secret and is not inserted. That may change, so it tries again. */
    static final Rejection NOT_INVITED = new Rejection(2, 0);

    /** The caller has the secret of an endpoint that had this port before. */
    static final Rejection OTHER_ENDPOINT = new Rejection(3, 0);

    /** The caller is inserted but has no secret, and a call back to it has found no way there. */
    static final Rejection NO_CALL_BACK = new Rejection(4, 0);

    /** Another connection between the two stands or will win, or there is no room now. The caller tries again. */
    public static final Rejection BUSY = busy(0);

    /** libfabric has rejected a request in favour of its own. This stands in for the reason that it does not send. */
    static final Rejection BY_LIBFABRIC = busy(0);

    private static final long MAGIC = 0x6f72_6766_6162_0000L;
    private static final int SIZE = 2 * Long.BYTES;

    /** Identifies the request that the rejecting endpoint is itself making to the caller, or is 0. */
    final long voucher;

    private final int reason;

    private Rejection(int reason, long voucher) {
        this.reason = reason;
        this.voucher = voucher;
    }

    /** Returns the rejection at an index of some private data, or null if there is none there, as in libfabric's. */
    public static @Nullable Rejection read(byte[] data, int index) {
        ByteBuffer bytes = ByteBuffer.wrap(data);
        if (data.length < index + SIZE || (bytes.getLong(index) & ~0xffL) != MAGIC) {
            return null;
        }
        return new Rejection((byte) bytes.getLong(index), bytes.getLong(index + Long.BYTES));
    }

    /** Returns libfabric's private data followed by this. */
    public byte[] appendTo(byte[] data) {
        return ByteBuffer.allocate(data.length + SIZE)
                .put(data)
                .putLong(MAGIC | reason)
                .putLong(voucher)
                .array();
    }

    static Rejection busy(long voucher) {
        return new Rejection(1, voucher);
    }

    boolean hasReasonOf(Rejection other) {
        return reason == other.reason;
    }
}
