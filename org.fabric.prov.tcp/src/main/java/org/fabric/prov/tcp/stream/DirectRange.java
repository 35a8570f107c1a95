package org.fabric.prov.tcp.stream;

import org.fabric.util.hmem.Pipeline;
import org.fabric.util.memory.Payload;
import org.jspecify.annotations.Nullable;

/**
 * A part of a payload that the kernel reads or writes where it is, without a copy through a staging buffer. For
 * device memory, that is the pinned chunk of its pipeline.
 */
final class DirectRange {
    /** Fewer bytes cost less to copy than to hand to the kernel apart. */
    private static final int MIN_LENGTH = 16 * 1024;

    private long address;
    private long length;

    /** The payload whose pinned chunk the kernel is about to fill. */
    private @Nullable Payload staged;

    /**
     * Becomes the contiguous bytes of a payload from a position on, up to a limit, if the kernel may touch them and they are
     * enough. Otherwise it becomes empty, and returns false.
     *
     * @param toFill whether the kernel will write to it, in which case {@link #fillFrom} must follow
     */
    boolean find(Payload payload, long position, long limit, boolean toFill) {
        long skip = position;
        for (int range = 0; limit >= MIN_LENGTH && range < payload.rangeCount(); range++) {
            long left = Math.min(limit, payload.length(range) - skip);
            if (left > 0) {
                long base = payload.address(range);
                address = base + skip;
                length = base != 0 && left >= MIN_LENGTH ? left : 0;
                if (base == 0 && left >= MIN_LENGTH) {
                    borrow(payload, payload.pipeline(range, position - skip), position, left, toFill);
                }
                return length > 0;
            }
            skip -= payload.length(range);
        }
        length = 0;
        return false;
    }

    /** Reads into it, and answers as {@link ByteStream#read} does. */
    long fillFrom(ByteStream stream) {
        long count = stream.read(address, length);
        if (staged != null) {
            staged.filled((int) Math.max(count, 0));
            staged = null;
        }
        return count;
    }

    long address() {
        return address;
    }

    long length() {
        return length;
    }

    boolean isEmpty() {
        return length == 0;
    }

    void clear() {
        length = 0;
    }

    private void borrow(Payload payload, @Nullable Pipeline pipeline, long position, long limit, boolean toFill) {
        if (pipeline != null) {
            address = toFill ? pipeline.lendSink(position) : pipeline.lendSource(position);
            length = Math.min(limit, pipeline.lentLength());
            staged = toFill && length > 0 ? payload : null;
        }
    }
}
