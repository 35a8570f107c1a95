package org.fabric.prov.tcp.protocol;

import java.nio.ByteBuffer;
import java.util.List;
import org.fabric.util.memory.Payload;
import org.fabric.util.transfer.Pool;
import org.jspecify.annotations.Nullable;

/**
 * An endpoint's memory for long messages that libfabric has sent before their receives were posted. It is given out in
 * blocks as bytes arrive, and never for a length that is merely claimed.
 */
final class Spool {
    private static final int BLOCK_SIZE = 64 * 1024;
    private static final int MAX_SPARES = 128;

    private final Pool<ByteBuffer> spares;
    private final long limit;
    private long usedBytes;

    Spool(long limit) {
        this.limit = limit;
        spares = new Pool<>(() -> ByteBuffer.allocate(BLOCK_SIZE), (int) Math.min(MAX_SPARES, limit / 8 / BLOCK_SIZE));
    }

    long usedBytes() {
        return usedBytes;
    }

    /** Spooling part of a longer message would let nothing pass that message, and would take the room of others. */
    boolean couldHold(long length) {
        return length <= limit;
    }

    /** Adds bytes to a message's blocks, and returns for how many there was room. If forced, there is room for all. */
    int append(List<ByteBuffer> blocks, ByteBuffer bytes, int index, int count, boolean force) {
        int done = 0;
        while (done < count) {
            ByteBuffer last = blocks.isEmpty() ? null : blocks.get(blocks.size() - 1);
            if (last == null || !last.hasRemaining()) {
                if (!force && usedBytes > limit - BLOCK_SIZE) {
                    break;
                }
                usedBytes += BLOCK_SIZE;
                last = spares.take();
                blocks.add(last);
            }
            int part = Math.min(count - done, last.remaining());
            last.put(last.position(), bytes, index + done, part).position(last.position() + part);
            done += part;
        }
        return done;
    }

    /** Frees a message's blocks, after copying as much of them as fits into a receive's memory, if there is one. */
    void drain(List<ByteBuffer> blocks, @Nullable Payload memory) {
        for (int i = 0; i < blocks.size(); i++) {
            ByteBuffer block = blocks.get(i);
            long position = (long) i * BLOCK_SIZE;
            if (memory != null && position < memory.length()) {
                memory.copyFrom(position, block, 0, (int) Math.min(block.position(), memory.length() - position));
            }
            usedBytes -= BLOCK_SIZE;
            spares.give(block.clear());
        }
        blocks.clear();
    }
}
