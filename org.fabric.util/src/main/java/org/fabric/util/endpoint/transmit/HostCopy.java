package org.fabric.util.endpoint.transmit;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import org.fabric.api.ErrorCode;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.memory.HostBuffers;
import org.fabric.util.memory.Payload;
import org.jspecify.annotations.Nullable;

/**
 * Host memory that takes the place of a short transmit's device memory before its route sees it. A transport writes such
 * a transmit in one step that cannot be taken back, so the copy that may fail has to come first. It is reused.
 */
final class HostCopy {
    /** No transport puts more than this into one packet or frame without looking at {@link Payload#hasFailed()}. */
    static final int MAX_BYTES = 16 << 10;

    private ByteBuffer bytes = ByteBuffer.allocate(0);
    private @Nullable HostBuffer buffer;

    /** Copies a payload and any values to compare, and points both at the copy. Returns null, or why that failed. */
    @Nullable
    Failure replace(Payload payload, Payload compare) {
        int length = (int) payload.length();
        int compared = (int) compare.length();
        try {
            reserve(length + compared);
        } catch (OutOfMemoryError e) {
            return new Failure(ErrorCode.NO_MEMORY, "no direct memory is left for a copy of its device buffer");
        }
        Failure failure = move(payload, 0, length);
        return failure != null || compared == 0 ? failure : move(compare, length, compared);
    }

    private @Nullable Failure move(Payload memory, int index, int length) {
        memory.copyTo(0, bytes, index, length);
        Failure failure = Failure.ofMemory(memory, length);
        memory.clear();
        memory.set(requireNonNull(buffer), index, length);
        return failure;
    }

    /** The memory is direct, so that a network device or the kernel can still read it in place. */
    private void reserve(int length) {
        if (buffer == null || bytes.capacity() < length) {
            bytes = ByteBuffer.allocateDirect(Integer.highestOneBit(2 * Math.max(length, Long.SIZE) - 1));
            buffer = HostBuffer.of(HostBuffers.INSTANCE.wrap(bytes));
        }
    }
}
