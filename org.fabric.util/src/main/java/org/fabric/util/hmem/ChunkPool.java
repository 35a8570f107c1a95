package org.fabric.util.hmem;

import static java.util.Objects.requireNonNull;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import org.fabric.api.DeviceRuntime;
import org.fabric.util.libc.Pages;
import org.jspecify.annotations.Nullable;

/**
 * The pinned memory of a domain. No transfer ever waits for it: chunks are taken back from pipelines that have stalled,
 * and a pipeline that gets none copies each piece at once, through a chunk that is never lent.
 */
final class ChunkPool {
    /** Long enough that starting a copy costs a fifth of the copy, and short enough that a pipeline soon fills. */
    static final int CHUNK_SIZE = 512 << 10;

    private static final int CHUNKS = 16;
    private static final long STALL_NANOS = 10_000_000;

    private final StreamPool streams;
    private final PinnedMemory pinned;
    private final Chunk reserve;
    private final ArrayDeque<Chunk> free = new ArrayDeque<>();
    private final List<Chunk> lent = new ArrayList<>();

    ChunkPool(DeviceRuntime runtime, int device, StreamPool streams) {
        this.streams = streams;
        pinned = new PinnedMemory(runtime, device, (long) CHUNKS * CHUNK_SIZE);
        reserve = new Chunk(streams, pinned.address(), CHUNK_SIZE);
        for (long i = 1; i < CHUNKS; i++) {
            free.addLast(new Chunk(streams, pinned.address() + i * CHUNK_SIZE, CHUNK_SIZE));
        }
    }

    Chunk reserve() {
        return reserve;
    }

    /** Returns null if all are in good use. */
    @Nullable
    Chunk take(Pipeline taker) {
        for (int i = 0; free.isEmpty() && taker.maySteal() && i < lent.size(); i++) {
            Pipeline owner = requireNonNull(lent.get(i).owner);
            if (owner.isIdleSince(taker.lastUseNanos() - STALL_NANOS)) {
                owner.settle();
                owner.noteTheft();
                taker.noteTheft();
            }
        }
        Chunk chunk = free.pollLast();
        return chunk == null ? null : lend(chunk, taker);
    }

    /** Takes one, or else makes one of ordinary memory that lasts until it is given back. */
    Chunk takeOrMake(Pipeline taker) {
        Chunk chunk = take(taker);
        return chunk != null ? chunk : lend(new Chunk(streams, Pages.allocate(CHUNK_SIZE), CHUNK_SIZE), taker);
    }

    void give(Chunk chunk) {
        lent.remove(chunk);
        chunk.owner = null;
        chunk.range = null;
        long offset = chunk.address - pinned.address();
        if (offset >= 0 && offset < (long) CHUNKS * CHUNK_SIZE) {
            free.addLast(chunk);
        } else {
            Pages.unmap(chunk.address, CHUNK_SIZE);
        }
    }

    /** Ends the copies that use a range. */
    void settle(DeviceRange range) {
        for (Chunk chunk : List.copyOf(lent)) {
            if (range.equals(chunk.range)) {
                requireNonNull(chunk.owner).settle();
            }
        }
    }

    void close() {
        while (!lent.isEmpty()) {
            requireNonNull(lent.get(0).owner).settle();
        }
        pinned.close();
    }

    private Chunk lend(Chunk chunk, Pipeline taker) {
        chunk.owner = taker;
        lent.add(chunk);
        return chunk;
    }
}
