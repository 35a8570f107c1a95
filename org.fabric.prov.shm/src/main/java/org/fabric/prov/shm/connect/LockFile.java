package org.fabric.prov.shm.connect;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import org.fabric.prov.shm.ring.Segment;
import org.jspecify.annotations.Nullable;

/**
 * The small file beside an endpoint's socket. Its owner holds the file's lock for as long as it lives.
 *
 * <pre>
 *  0 magic "FSHM"    4 layout version    8 incarnation    16 overdrawn (1), which a hello leaves out
 * </pre>
 *
 * @param version the layout that the endpoint speaks
 * @param incarnation a random number that tells it from others that have had its address
 * @param overdrawn whether its waiting messages are beyond their limit, so that new senders must have theirs confirmed
 */
public record LockFile(int version, long incarnation, boolean overdrawn) {
    static final int MAGIC = 0x4d485346;
    public static final int SIZE = 16;
    static final int FILE_SIZE = SIZE + 1;

    public LockFile(int version, long incarnation) {
        this(version, incarnation, false);
    }

    /** Returns null for a file that its owner has not written yet. */
    public static @Nullable LockFile parse(byte[] bytes) {
        ByteBuffer fields = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
        return bytes.length >= SIZE && fields.getInt() == MAGIC
                ? new LockFile(fields.getInt(), fields.getLong(), fields.hasRemaining() && fields.get() != 0)
                : null;
    }

    byte[] toFile() {
        byte[] bytes = Arrays.copyOf(toBytes(), FILE_SIZE);
        bytes[SIZE] = (byte) (overdrawn ? 1 : 0);
        return bytes;
    }

    public byte[] toBytes() {
        byte[] bytes = new byte[SIZE];
        ByteBuffer.wrap(bytes)
                .order(ByteOrder.LITTLE_ENDIAN)
                .putInt(MAGIC)
                .putInt(version)
                .putLong(incarnation);
        return bytes;
    }

    static String mismatch(Object other, int version) {
        return other + " uses version " + version + " of the shm layout, and " + Segment.VERSION
                + " is needed; run the same release of org.fabric.prov.shm on both sides";
    }
}
