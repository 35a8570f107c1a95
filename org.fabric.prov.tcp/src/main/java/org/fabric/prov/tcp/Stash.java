package org.fabric.prov.tcp;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayDeque;
import java.util.List;
import java.util.stream.Stream;
import org.fabric.util.memory.Bytes;

/** Bytes that a connection must keep between its turns with the domain's buffers. An empty stash holds no memory. */
final class Stash {
    private static final ByteBuffer NO_BYTES = ByteBuffer.allocate(0);

    private final Spares spares;
    private ByteBuffer bytes = NO_BYTES;
    private int start;
    private int end;

    /** A few buffers of each size, which the stashes of a domain share so that a steady flow allocates nothing. */
    static final class Spares {
        private static final int MAX_BITS = 18;
        private static final int EACH = 8;

        private final List<ArrayDeque<ByteBuffer>> bySize =
                Stream.generate(ArrayDeque<ByteBuffer>::new).limit(Integer.SIZE).toList();

        private final MemoryBudget budget;

        /** Counts the buffers that are in use against a budget. */
        Spares(MemoryBudget budget) {
            this.budget = budget;
        }

        private ByteBuffer take(int size) {
            int bits = Integer.SIZE - Integer.numberOfLeadingZeros(size - 1);
            budget.charge(1L << bits);
            ByteBuffer spare = bySize.get(bits).pollLast();
            return spare != null ? spare : ByteBuffer.allocate(1 << bits).order(ByteOrder.LITTLE_ENDIAN);
        }

        private void give(ByteBuffer spare) {
            int bits = Integer.numberOfTrailingZeros(spare.capacity());
            budget.charge(-spare.capacity());
            if (bits <= MAX_BITS && bySize.get(bits).size() < EACH) {
                bySize.get(bits).addLast(spare);
            }
        }
    }

    Stash(Spares spares) {
        this.spares = spares;
    }

    boolean isEmpty() {
        return start == end;
    }

    int size() {
        return end - start;
    }

    /** Returns the buffer that holds them from {@link #start()} on, until the stash next changes. */
    ByteBuffer bytes() {
        return bytes;
    }

    int start() {
        return start;
    }

    /** Adds bytes at the end for the caller to fill, and returns their index. */
    int extend(int count) {
        if (count > bytes.capacity() - end) {
            int size = size();
            moveTo(spares.take(size + count).put(0, bytes, start, size), size);
        }
        end += count;
        return end - count;
    }

    void append(ByteBuffer from, int index, int count) {
        int at = extend(count);
        Bytes.copy(from, index, bytes, at, count);
    }

    /** Copies the first bytes to the start of a buffer, and keeps them. */
    void peek(ByteBuffer to, int count) {
        Bytes.copy(bytes, start, to, 0, count);
    }

    void remove(int count) {
        start += count;
        if (start == end) {
            moveTo(NO_BYTES, 0);
        }
    }

    /** Takes back the last bytes. */
    void truncate(int count) {
        end -= count;
        remove(0);
    }

    private void moveTo(ByteBuffer next, int size) {
        spares.give(bytes);
        bytes = next;
        start = 0;
        end = size;
    }
}
