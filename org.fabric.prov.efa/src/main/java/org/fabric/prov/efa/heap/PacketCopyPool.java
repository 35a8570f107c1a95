package org.fabric.prov.efa.heap;

import java.util.ArrayDeque;
import java.util.List;
import java.util.stream.Stream;

/** The packet copies of one endpoint, which are reused by size. */
final class PacketCopyPool {
    private static final int MIN_BYTES = 256;

    /** Each doubling has four sizes, because a full packet is only a little more than a power of two. */
    private static final int STEP_BITS = 2;

    private static final long MAX_SPARE_BYTES = 2 << 20;

    private final List<ArrayDeque<PacketCopy>> spares = Stream.generate(ArrayDeque<PacketCopy>::new)
            .limit(Integer.SIZE << STEP_BITS)
            .toList();
    private long spareBytes;
    private long usedBytes;

    PacketCopy take(int length) {
        int capacity = capacity(length);
        PacketCopy copy = sparesOf(capacity).pollLast();
        if (copy == null) {
            copy = new PacketCopy(capacity);
        } else {
            spareBytes -= capacity;
        }
        usedBytes += capacity;
        copy.length = length;
        return copy;
    }

    void give(PacketCopy copy) {
        int capacity = copy.capacity();
        usedBytes -= capacity;
        if (spareBytes + capacity <= MAX_SPARE_BYTES) {
            spareBytes += capacity;
            sparesOf(capacity).addLast(copy);
        }
    }

    long usedBytes() {
        return usedBytes;
    }

    private ArrayDeque<PacketCopy> sparesOf(int capacity) {
        int shift = Integer.SIZE - 1 - STEP_BITS - Integer.numberOfLeadingZeros(capacity);
        return spares.get((shift << STEP_BITS) + (capacity >> shift));
    }

    private static int capacity(int length) {
        int least = Math.max(MIN_BYTES, length);
        int step = Integer.highestOneBit(least) >> STEP_BITS;
        return (least + step - 1) & -step;
    }
}
