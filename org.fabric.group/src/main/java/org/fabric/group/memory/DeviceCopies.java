package org.fabric.group.memory;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.fabric.api.Datatype;

/** Copies to and from device memory, which has no view. Each access of it is a copy by the driver, so none is small. */
final class DeviceCopies {
    /** Enough to repay a call of the driver, and too little to be a large object for the collector. */
    private static final int PIECE_BYTES = 256 << 10;

    private DeviceCopies() {}

    /** Copies between ranges of one type and count that do not overlap. At least one of them is on a device. */
    static void copy(Elements from, Elements to) {
        int most = PIECE_BYTES / from.type().size();
        boolean direct = hasView(from) || hasView(to);
        byte[] bounce = new byte[direct ? 0 : (int) Math.min(PIECE_BYTES, from.bytes())];
        for (long index = 0; index < from.count(); index += most) {
            int count = (int) Math.min(most, from.count() - index);
            if (hasView(from)) {
                to.buffer().put(to.offset(index), from.view(index, count));
            } else if (hasView(to)) {
                from.buffer().get(from.offset(index), to.view(index, count));
            } else {
                read(from, index, count, bounce);
                write(bounce, to, index, count);
            }
        }
    }

    private static boolean hasView(Elements elements) {
        return elements.isInBuffer() && !elements.isOnDevice();
    }

    private static void read(Elements from, long index, int count, byte[] bounce) {
        if (from.isOnDevice()) {
            from.buffer().get(from.offset(index), bounce, 0, count * from.type().size());
        } else {
            Object typed = typed(bounce, from.type());
            PrimitiveArrays.write(from.piece(index, count), from.pieceStart(index), typed, 0, count);
        }
    }

    private static void write(byte[] bounce, Elements to, long index, int count) {
        if (to.isOnDevice()) {
            to.buffer().put(to.offset(index), bounce, 0, count * to.type().size());
        } else {
            Object typed = typed(bounce, to.type());
            PrimitiveArrays.read(typed, 0, to.piece(index, count), to.pieceStart(index), count);
        }
    }

    private static Object typed(byte[] bytes, Datatype type) {
        return PrimitiveArrays.view(ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN), type);
    }
}
