package org.fabric.nio.shm;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.BitSet;

/**
 * The memory in which all rings from this process to one peer grow. Only the end of a file can be freed, so the lowest free
 * block is taken first, and the file shrinks to the highest block in use. Thread-safe.
 */
final class BlockPool {
    static final int BLOCK = 16 << 10;
    static final int BLOCKS = 1 << Character.SIZE;
    static final int SIZE = BLOCKS * BLOCK;
    static final int NONE = -1;

    /** A ring may have this many blocks even while memory is scarce. */
    private static final int BASIC_BLOCKS = 8;

    final ByteBuffer bytes;

    private final SharedFile file;
    private final BitSet used = new BitSet();
    private int usedCount;

    BlockPool(SharedFile file) {
        this.file = file;
        bytes = file.bytes;
    }

    /** Returns another block for a ring that has so many, or {@link #NONE}. */
    synchronized int take(int held) {
        boolean extra = held >= BASIC_BLOCKS;
        int block = used.nextClearBit(0);
        if (block >= (extra ? BLOCKS * 3 / 4 : BLOCKS)) {
            return NONE;
        }
        if (block == used.length() && ((extra && SharedFiles.room() < SharedFiles.SCARCE) || !reserve(block))) {
            return NONE;
        }
        used.set(block);
        usedCount++;
        return block;
    }

    private boolean reserve(int block) {
        try {
            file.reserve(block * BLOCK, BLOCK);
            return true;
        } catch (IOException full) {
            file.freeFrom(block * BLOCK);
            return false;
        }
    }

    synchronized void giveBack(int[] blocks) {
        int end = used.length();
        for (int block : blocks) {
            used.clear(block);
        }
        usedCount -= blocks.length;
        if (used.length() < end) {
            file.freeFrom(used.length() * BLOCK);
        }
    }

    /** Returns whether a few high blocks keep many free ones from the system, so that even busy rings should start afresh. */
    synchronized boolean isFragmented() {
        return used.length() > 2 * usedCount + BASIC_BLOCKS;
    }
}
