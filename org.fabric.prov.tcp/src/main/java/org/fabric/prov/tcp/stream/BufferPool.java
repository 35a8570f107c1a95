package org.fabric.prov.tcp.stream;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayDeque;
import java.util.List;
import java.util.stream.Stream;

/** Heap buffers whose sizes are powers of two. It keeps a few spares of each, so that a steady flow allocates nothing. */
final class BufferPool {
    private static final int MAX_SPARE_BITS = 18;
    private static final int SPARES_OF_A_SIZE = 8;

    private final List<ArrayDeque<ByteBuffer>> sparesByBits =
            Stream.generate(ArrayDeque<ByteBuffer>::new).limit(Integer.SIZE).toList();
    private final MemoryBudget budget;

    /** Counts the buffers that are in use against a budget. */
    BufferPool(MemoryBudget budget) {
        this.budget = budget;
    }

    /** Returns a buffer of at least this size, with whatever its last user left in it. */
    ByteBuffer take(int size) {
        int bits = Integer.SIZE - Integer.numberOfLeadingZeros(size - 1);
        budget.charge(1L << bits);
        ByteBuffer spare = sparesByBits.get(bits).pollLast();
        return spare != null ? spare : ByteBuffer.allocate(1 << bits).order(ByteOrder.LITTLE_ENDIAN);
    }

    void give(ByteBuffer buffer) {
        int bits = Integer.numberOfTrailingZeros(buffer.capacity());
        budget.refund(buffer.capacity());
        if (bits <= MAX_SPARE_BITS && sparesByBits.get(bits).size() < SPARES_OF_A_SIZE) {
            sparesByBits.get(bits).addLast(buffer);
        }
    }
}
