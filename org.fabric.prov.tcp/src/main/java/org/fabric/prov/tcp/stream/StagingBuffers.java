package org.fabric.prov.tcp.stream;

import java.nio.ByteBuffer;
import org.fabric.prov.tcp.wire.Limits;
import org.fabric.util.libc.Pages;

/**
 * The native memory through which all connections of a domain read and write. A connection uses it only within one
 * call, and moves what is left over to a {@link ByteQueue}, so an idle connection holds no buffer.
 */
public final class StagingBuffers {
    /** The bytes for one system call: two of the longest eager messages, with their headers. */
    static final int CAPACITY = 2 * Limits.MAX_EAGER + 4096;

    /** A payload that must be staged in one piece may run this far beyond the capacity. */
    static final int OVERRUN = Limits.MAX_EAGER;

    private static final long SIZE = 2L * CAPACITY + OVERRUN;

    final long inputAddress = Pages.allocate(SIZE);
    final long outputAddress = inputAddress + CAPACITY;
    final ByteBuffer input = Pages.view(inputAddress, CAPACITY);
    final ByteBuffer output = Pages.view(outputAddress, CAPACITY + OVERRUN);

    private final MemoryBudget budget;
    private final BufferPool pool;

    /** Takes the bytes that the queues of all connections should stay within. */
    public StagingBuffers(long queueLimit) {
        budget = new MemoryBudget(queueLimit);
        pool = new BufferPool(budget);
    }

    /** Returns the heap that the queues hold. */
    public long queuedBytes() {
        return budget.used();
    }

    /** Frees the native memory, after every connection has closed. */
    public void close() {
        Pages.unmap(inputAddress, SIZE);
    }

    ByteQueue newQueue() {
        return new ByteQueue(pool);
    }

    /** Returns whether the queues have spent their budget, so that each system call should leave little over. */
    boolean isShortOfMemory() {
        return budget.isSpent();
    }
}
