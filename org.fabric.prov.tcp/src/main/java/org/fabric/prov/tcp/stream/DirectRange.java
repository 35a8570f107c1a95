package org.fabric.prov.tcp.stream;

import org.fabric.util.memory.Payload;

/** A part of a payload that the kernel reads or writes where it is, without a copy through a staging buffer. */
final class DirectRange {
    /** Fewer bytes cost less to copy than to hand to the kernel apart. */
    private static final int MIN_LENGTH = 16 * 1024;

    private long address;
    private long length;

    /**
     * Becomes the contiguous bytes of a payload from a position on, up to a limit, if the kernel may touch them and they are
     * enough. Otherwise it becomes empty, and returns false.
     */
    boolean find(Payload payload, long position, long limit) {
        long skip = position;
        for (int range = 0; limit >= MIN_LENGTH && range < payload.rangeCount(); range++) {
            long left = Math.min(limit, payload.length(range) - skip);
            if (left > 0) {
                long base = payload.address(range);
                address = base + skip;
                length = base != 0 && left >= MIN_LENGTH ? left : 0;
                return length > 0;
            }
            skip -= payload.length(range);
        }
        length = 0;
        return false;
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
}
