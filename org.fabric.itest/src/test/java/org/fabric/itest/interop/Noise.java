package org.fabric.itest.interop;

import java.util.Arrays;
import java.util.SplittableRandom;
import org.fabric.api.Buffer;

/** Seeded bytes of any length, which one process writes and another checks. */
public record Noise(long seed, long length) {
    private static final int CHUNK = 1 << 16;

    public void fill(Buffer buffer, long offset) {
        forEachChunk((at, bytes) -> buffer.put(offset + at, bytes));
    }

    public void check(Buffer buffer, long offset) {
        forEachChunk((at, bytes) -> {
            byte[] found = new byte[bytes.length];
            buffer.get(offset + at, found);
            int wrong = Arrays.mismatch(found, bytes);
            if (wrong >= 0) {
                throw new AssertionError(this + " at offset " + offset + " is wrong from byte " + (at + wrong));
            }
        });
    }

    private void forEachChunk(Chunk action) {
        SplittableRandom random = new SplittableRandom(seed);
        for (long at = 0; at < length; at += CHUNK) {
            byte[] bytes = new byte[(int) Math.min(CHUNK, length - at)];
            random.nextBytes(bytes);
            action.accept(at, bytes);
        }
    }

    private interface Chunk {
        void accept(long at, byte[] bytes);
    }
}
