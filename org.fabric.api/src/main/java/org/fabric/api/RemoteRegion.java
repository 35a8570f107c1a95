package org.fabric.api;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * A peer's {@link MemoryRegion}. Operations address it by an offset from its start, so one program runs on providers
 * that address by offset and on those that address by virtual address.
 *
 * @param base the address of its first byte on the wire
 * @param key the key that grants access
 * @param length its bytes
 */
public record RemoteRegion(long base, long key, long length) {
    /** The length of {@link #toBytes()}. */
    public static final int BYTES = 24;

    /** Refuses a negative length. */
    public RemoteRegion {
        if (length < 0) {
            throw FabricException.invalid("a region cannot have %d bytes", length);
        }
    }

    /** Reads what {@link #toBytes()} wrote. */
    public static RemoteRegion fromBytes(byte[] bytes) {
        if (bytes.length != BYTES) {
            throw FabricException.invalid("a remote region is described by %d bytes, not %d", BYTES, bytes.length);
        }
        ByteBuffer fields = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
        return new RemoteRegion(fields.getLong(), fields.getLong(), fields.getLong());
    }

    /** Returns the base, key and length as little-endian numbers, to be sent to a peer. */
    public byte[] toBytes() {
        return ByteBuffer.allocate(BYTES)
                .order(ByteOrder.LITTLE_ENDIAN)
                .putLong(base)
                .putLong(key)
                .putLong(length)
                .array();
    }
}
