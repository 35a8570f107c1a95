package org.fabric.core.async.rpc;

import java.util.BitSet;
import org.fabric.api.Buffer;
import org.fabric.api.Buffers;
import org.fabric.api.FabricException;
import org.jspecify.annotations.Nullable;

/**
 * Copies payloads. Those of middling size go into one buffer off the heap, from which transports send without another
 * copy, and the rest go on the heap.
 *
 * <p>A payload takes the first free blocks of the buffer or, as {@link ReusePolicy} chooses, the next ones in rotation.
 */
final class BodyPool {
    private static final int BLOCK_BYTES = 8 << 10;
    private static final int BLOCKS =
            (int) (Math.min(16 << 20, Runtime.getRuntime().maxMemory() / 32) / BLOCK_BYTES);

    private final Buffers buffers;
    private final BitSet used = new BitSet(0);
    private final ReusePolicy policy = new ReusePolicy();
    private int cursor;
    private @Nullable Buffer slab;
    private boolean triedToAllocate;

    BodyPool(Buffers buffers) {
        this.buffers = buffers;
    }

    /** Copies a payload that does not fit one frame. That needs no lock. */
    Body copyLong(byte[] payload) {
        return wrap(payload.clone());
    }

    /** Copies a payload that fits one frame. */
    Body copy(byte[] payload) {
        Buffer memory = payload.length > BLOCK_BYTES ? slab() : null;
        int first = memory == null ? -1 : take(blocksOf(payload.length));
        if (memory == null || first < 0) {
            return wrap(payload.clone());
        }
        long offset = (long) first * BLOCK_BYTES;
        long start = System.nanoTime();
        memory.put(offset, payload);
        policy.record(payload.length, System.nanoTime() - start);
        return new Body(memory, offset, payload.length, this);
    }

    void takeBack(long offset, int length) {
        int first = (int) (offset / BLOCK_BYTES);
        used.clear(first, first + blocksOf(length));
    }

    void close() {
        triedToAllocate = true;
        if (slab != null) {
            slab.close();
            slab = null;
        }
    }

    /** Returns the first of a run of free blocks, which it marks as used, or -1. */
    private int take(int count) {
        int first = policy.reuses() ? -1 : findRun(cursor, count);
        first = first < 0 ? findRun(0, count) : first;
        if (first >= 0) {
            used.set(first, first + count);
            cursor = policy.reuses() ? Math.max(cursor, first + count) : first + count;
        }
        return first;
    }

    private int findRun(int from, int count) {
        int start = used.nextClearBit(from);
        while (start + count <= BLOCKS) {
            int end = used.nextSetBit(start);
            if (end < 0 || end - start >= count) {
                return start;
            }
            start = used.nextClearBit(end);
        }
        return -1;
    }

    private static int blocksOf(int length) {
        return (length - 1) / BLOCK_BYTES + 1;
    }

    private Body wrap(byte[] bytes) {
        return new Body(buffers.wrap(bytes), 0, bytes.length, null);
    }

    private @Nullable Buffer slab() {
        if (!triedToAllocate) {
            triedToAllocate = true;
            try {
                slab = buffers.allocate((long) BLOCKS * BLOCK_BYTES);
            } catch (FabricException e) {
                return null; // The application needs all of FI_BUFFER_LIMIT, and the heap will do.
            }
        }
        return slab;
    }
}
