package org.fabric.prov.tcp;

import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.List;
import org.fabric.util.memory.Payload;
import org.jspecify.annotations.Nullable;

/**
 * An endpoint's memory for long messages that libfabric has sent before their receives. It is given out as bytes
 * arrive, never for a length that is merely claimed.
 */
final class Spool {
    private static final int CHUNK = 64 * 1024;
    private static final int MAX_SPARES = 128;

    private final ArrayDeque<ByteBuffer> spares = new ArrayDeque<>();
    private final long limit;
    private long usedBytes;

    Spool(long limit) {
        this.limit = limit;
    }

    long usedBytes() {
        return usedBytes;
    }

    /** Spooling part of a longer message would let nothing pass it, and would take the room of others. */
    boolean couldHold(long length) {
        return length <= limit;
    }

    /** Adds bytes to a message's chunks, and returns for how many there was room. There always is if it is forced. */
    int append(List<ByteBuffer> chunks, ByteBuffer bytes, int index, int count, boolean force) {
        int done = 0;
        while (done < count) {
            ByteBuffer last = chunks.isEmpty() ? null : chunks.get(chunks.size() - 1);
            if (last == null || !last.hasRemaining()) {
                if (!force && usedBytes > limit - CHUNK) {
                    break;
                }
                usedBytes += CHUNK;
                last = spares.isEmpty() ? ByteBuffer.allocate(CHUNK) : spares.removeLast();
                chunks.add(last);
            }
            int part = Math.min(count - done, last.remaining());
            last.put(last.position(), bytes, index + done, part).position(last.position() + part);
            done += part;
        }
        return done;
    }

    /** Frees a message's chunks, after copying as much of them as fits into a receive's memory, if there is one. */
    void drain(List<ByteBuffer> chunks, @Nullable Payload memory) {
        for (int i = 0; i < chunks.size(); i++) {
            ByteBuffer chunk = chunks.get(i);
            long position = (long) i * CHUNK;
            if (memory != null && position < memory.length()) {
                memory.copyFrom(position, chunk, 0, (int) Math.min(chunk.position(), memory.length() - position));
            }
            usedBytes -= CHUNK;
            if (spares.size() < Math.min(MAX_SPARES, limit / 8 / CHUNK)) {
                spares.addLast(chunk.clear());
            }
        }
        chunks.clear();
    }
}
