package org.fabric.util.memory;

import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import org.fabric.util.libc.Pages;

/**
 * The weight that one buffer has in the JVM's account of direct memory. It consists of direct byte buffers that hold
 * nothing, and whose pages have been given back to the kernel. Only the buffer may refer to its ballast, so that the
 * collection which finds the buffer dropped also settles the account.
 */
final class Ballast {
    /** The blocks of closed buffers. The next buffer reuses them, unless the JVM has needed their room first. */
    private static final Deque<WeakReference<ByteBuffer>> SPARE = new ArrayDeque<>();

    private final Deque<ByteBuffer> blocks = new ArrayDeque<>(0);

    int blocks() {
        return blocks.size();
    }

    /** Adds a block of the one size that the process uses. Returns false if the JVM has no room, even after a collection. */
    boolean grow(int blockSize) {
        synchronized (SPARE) {
            while (!SPARE.isEmpty()) {
                ByteBuffer spare = SPARE.pop().get();
                if (spare != null) {
                    return blocks.add(spare);
                }
            }
        }
        try {
            ByteBuffer block = ByteBuffer.allocateDirect(blockSize);
            Pages.discard(block);
            return blocks.add(block);
        } catch (OutOfMemoryError e) {
            return false;
        }
    }

    /** Gives up all but a number of blocks. */
    void shrinkTo(long count) {
        while (blocks.size() > count) {
            synchronized (SPARE) {
                SPARE.push(new WeakReference<>(blocks.pop()));
            }
        }
    }
}
