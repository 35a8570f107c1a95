package org.fabric.prov.tcp;

import org.fabric.util.memory.Payload;

/** A run of a payload's bytes that the kernel can reach where they are. */
final class Run {
    long address;
    long length;

    /** Becomes the run that starts at a position, of at most {@code limit} bytes, if that is off the heap and long. */
    boolean find(Payload payload, long position, long limit) {
        long skip = position;
        for (int range = 0; range < payload.rangeCount(); range++) {
            long left = Math.min(limit, payload.length(range) - skip);
            if (left > 0) {
                long base = payload.buffer(range).address();
                address = base + payload.offset(range) + skip;
                length = base != 0 && left >= Writer.MIN_DIRECT ? left : 0;
                return length > 0;
            }
            skip -= payload.length(range);
        }
        length = 0;
        return false;
    }
}
