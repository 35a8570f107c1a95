package org.fabric.util.memory;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.fabric.util.progress.Internal;

/** Little-endian access to byte buffers of any kind, whatever their own order. */
@Internal
public final class Bytes {
    /** Views a {@link ByteBuffer} as {@code long}s at a byte index, in any access mode. */
    public static final VarHandle LONG = MethodHandles.byteBufferViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

    /** Views a {@link ByteBuffer} as {@code int}s at a byte index, in any access mode. */
    public static final VarHandle INT = MethodHandles.byteBufferViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN);

    private Bytes() {}

    public static long getLong(ByteBuffer bytes, int index) {
        return (long) LONG.get(bytes, index);
    }

    public static void putLong(ByteBuffer bytes, int index, long value) {
        LONG.set(bytes, index, value);
    }

    public static int getInt(ByteBuffer bytes, int index) {
        return (int) INT.get(bytes, index);
    }

    public static void putInt(ByteBuffer bytes, int index, int value) {
        INT.set(bytes, index, value);
    }

    /** Copies between ranges, which may overlap. */
    public static void copy(ByteBuffer from, int fromIndex, ByteBuffer to, int toIndex, int length) {
        if (length >= Long.BYTES && length <= 2 * Long.BYTES && from.order() == to.order()) {
            // One or two words, both read before either is written, cost less than the call to the JDK's bulk copy.
            long word = from.getLong(fromIndex);
            int last = length - Long.BYTES;
            if (last > 0) {
                to.putLong(toIndex + last, from.getLong(fromIndex + last));
            }
            to.putLong(toIndex, word);
        } else {
            to.put(toIndex, from, fromIndex, length);
        }
    }
}
