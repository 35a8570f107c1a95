package org.fabric.prov.shm.bulk;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.fabric.util.memory.SharedPages;
import org.jspecify.annotations.Nullable;

/**
 * The packet that comes with the file of an allocated buffer. It replaces any earlier export in its slot.
 *
 * <pre>
 *  0  "loan"      4  number, which offers quote      8  the buffer's address in the sender
 * </pre>
 */
public record Export(int number, long address) {
    /** In an offer: the bytes are in no buffer that was exported. */
    public static final int NONE = 0;

    /** In a slot's word of the segment: the buffer has closed, and the receiver is to unmap it and store {@link #NONE}. */
    public static final int RECALLED = 1;

    private static final int MAGIC = 0x6e616f6c;
    private static final int SIZE = 16;

    /** Returns the number of a channel's {@code count}th export, which is never {@link #NONE}. */
    public static int number(int count, int slot) {
        return (count * SharedPages.SLOTS + slot) | Integer.MIN_VALUE;
    }

    public static int slotOf(int number) {
        return number & (SharedPages.SLOTS - 1);
    }

    /** Returns null if the packet is not an export. */
    public static @Nullable Export parse(byte[] packet) {
        ByteBuffer bytes = ByteBuffer.wrap(packet).order(ByteOrder.LITTLE_ENDIAN);
        return packet.length == SIZE && bytes.getInt() == MAGIC ? new Export(bytes.getInt(), bytes.getLong()) : null;
    }

    public byte[] toBytes() {
        return ByteBuffer.allocate(SIZE)
                .order(ByteOrder.LITTLE_ENDIAN)
                .putInt(MAGIC)
                .putInt(number)
                .putLong(address)
                .array();
    }
}
