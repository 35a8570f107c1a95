package org.fabric.shell.bench;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import java.util.Arrays;
import org.fabric.api.Buffer;
import org.fabric.api.Buffers;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.shell.tool.DeviceOptions;
import org.jspecify.annotations.Nullable;

/**
 * The memory of one direction. Messages start one cache line apart, downwards, in one buffer. So the working set is one
 * message, as in osu_bw and ucx_perftest, yet each starts with a stamp of its own, which no send in flight covers.
 *
 * <p>Messages in device memory have no stamps, since each would cost a copy by the driver that is not the library's work.
 */
final class Flow implements AutoCloseable {
    static final int WINDOW = 64;
    static final int STAMP_SIZE = Long.BYTES;

    private static final int LINE = 64;
    private static final int STAMPED = WINDOW * LINE;
    private static final int PAGE = 4096;

    final Buffer buffer;
    final int size;
    final int perRound;
    final boolean stamped;

    /** The application's own view of wrapped memory, which it would use in preference to the wrapper. */
    private final @Nullable LongBuffer view;

    Flow(Buffers buffers, @Nullable DeviceOptions memory, int size, int perRound) {
        this.size = size;
        this.perRound = perRound;
        if (memory == null) {
            ByteBuffer bytes = pageAligned(size + STAMPED);
            view = bytes.asLongBuffer();
            buffer = buffers.wrap(bytes);
        } else {
            view = null;
            buffer = memory.allocate(buffers, (long) size + STAMPED);
        }
        stamped = !buffer.isDevice();
    }

    private static ByteBuffer pageAligned(int size) {
        try {
            return ByteBuffer.allocateDirect(size + 2 * PAGE)
                    .alignedSlice(PAGE)
                    .limit(size)
                    .order(ByteOrder.LITTLE_ENDIAN);
        } catch (OutOfMemoryError e) {
            throw new FabricException(
                    ErrorCode.NO_MEMORY, e.getMessage() + "; raise -XX:MaxDirectMemorySize, or use --alloc", e);
        }
    }

    static int offset(long sequence) {
        return (~(int) sequence & (WINDOW - 1)) * LINE;
    }

    void putStamp(int offset, long stamp) {
        if (view != null) {
            view.put(offset >>> 3, stamp);
        } else if (stamped) {
            buffer.putLong(offset, stamp);
        }
    }

    long stamp(int offset) {
        return view == null ? buffer.getLong(offset) : view.get(offset >>> 3);
    }

    /** Sets every byte, which also faults the pages in. */
    void fill(byte value) {
        byte[] page = page(value);
        for (long offset = 0; offset < buffer.size(); offset += PAGE) {
            buffer.put(offset, page, 0, (int) Math.min(PAGE, buffer.size() - offset));
        }
    }

    /** Throws unless the bytes that every message covers, and no stamp does, have this value. */
    void checkPayload(byte value) {
        byte[] expected = page(value);
        byte[] actual = new byte[PAGE];
        for (int offset = STAMPED; offset < size; offset += PAGE) {
            int count = Math.min(PAGE, size - offset);
            buffer.get(offset, actual, 0, count);
            int wrong = Arrays.mismatch(actual, 0, count, expected, 0, count);
            if (wrong >= 0) {
                throw new FabricException(
                        ErrorCode.CHECKSUM,
                        "byte %d of the receive buffer is 0x%02x, not 0x%02x"
                                .formatted(offset + wrong, actual[wrong], value));
            }
        }
    }

    private static byte[] page(byte value) {
        byte[] page = new byte[PAGE];
        Arrays.fill(page, value);
        return page;
    }

    @Override
    public void close() {
        buffer.close();
    }
}
