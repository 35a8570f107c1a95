package org.fabric.prov.shm;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.jspecify.annotations.Nullable;

/**
 * The small file beside an endpoint's socket. Its owner holds the file's lock for as long as it lives.
 *
 * <pre>
 *  0 magic "FSHM"    4 layout version    8 incarnation
 * </pre>
 *
 * @param version the layout that the endpoint speaks
 * @param incarnation a random number that tells it from others that have had its address
 */
record Card(int version, long incarnation) {
    static final int MAGIC = 0x4d485346;
    static final int SIZE = 16;

    /** Returns null for a file that its owner has not written yet. */
    static @Nullable Card parse(byte[] bytes) {
        ByteBuffer fields = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
        return bytes.length >= SIZE && fields.getInt() == MAGIC ? new Card(fields.getInt(), fields.getLong()) : null;
    }

    byte[] toBytes() {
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
