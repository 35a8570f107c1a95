package org.fabric.shell.coll;

import java.nio.ByteBuffer;
import org.fabric.api.Buffer;
import org.fabric.api.Buffers;
import org.fabric.api.Datatype;
import org.fabric.api.FabricException;
import org.fabric.group.Data;
import org.fabric.shell.tool.DeviceOptions;
import org.jspecify.annotations.Nullable;

/** Doubles or bytes, in an array or in one of the library's buffers. The numbers that it holds are whole. */
final class Operand implements AutoCloseable {
    private static final long MAX_ARRAY_LENGTH = Integer.MAX_VALUE - 8;
    private static final int PIECE_BYTES = 1 << 20;

    final Data data;

    /** It wraps an array of bytes, and is empty beside an array of doubles. */
    private final Buffer buffer;

    /** Where the data is on a device, {@link #buffer} is a copy of this, so that an element costs no call of the driver. */
    private final @Nullable Buffer device;

    private final double @Nullable [] doubles;

    Operand(Buffers buffers, Datatype type, long count, @Nullable DeviceOptions memory) {
        boolean inArray = memory == null;
        if (inArray && count > MAX_ARRAY_LENGTH) {
            throw FabricException.invalid("an array cannot have %d elements", count);
        }
        doubles = inArray && type == Datatype.DOUBLE ? new double[(int) count] : null;
        device = memory != null && memory.isChosen() ? memory.allocate(buffers, count * type.size()) : null;
        if (!inArray) {
            buffer = buffers.allocate(count * type.size());
            data = Data.of(device == null ? buffer : device, type);
        } else {
            byte[] bytes = new byte[doubles == null ? (int) count : 0];
            buffer = buffers.wrap(bytes);
            data = doubles == null ? Data.of(bytes) : Data.of(doubles);
        }
    }

    double get(long index) {
        if (doubles != null) {
            return doubles[(int) index];
        }
        return data.type() == Datatype.DOUBLE ? buffer.getDouble(index * Double.BYTES) : buffer.getByte(index);
    }

    void set(long index, long value) {
        if (doubles != null) {
            doubles[(int) index] = (double) value;
        } else if (data.type() == Datatype.DOUBLE) {
            buffer.putDouble(index * Double.BYTES, (double) value);
        } else {
            buffer.putByte(index, (byte) value);
        }
    }

    /** Must follow {@link #set}. */
    void upload() {
        for (long offset = 0; device != null && offset < buffer.size(); offset += PIECE_BYTES) {
            device.put(offset, piece(offset));
        }
    }

    /** Must come before {@link #get}. */
    void download() {
        for (long offset = 0; device != null && offset < buffer.size(); offset += PIECE_BYTES) {
            device.get(offset, piece(offset));
        }
    }

    private ByteBuffer piece(long offset) {
        return buffer.asByteBuffer(offset, Math.min(PIECE_BYTES, buffer.size() - offset));
    }

    @Override
    public void close() {
        buffer.close();
        if (device != null) {
            device.close();
        }
    }
}
