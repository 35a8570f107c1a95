package org.fabric.prov.verbs.rxm.message;

import java.nio.ByteBuffer;
import org.fabric.util.transfer.Pool;
import org.jspecify.annotations.Nullable;

/** The heap in which an endpoint collects segmented messages that have no receive yet. It is bounded over all links. */
public final class ReassemblyBuffers {
    /** Buffers of this size are pooled. It is the default limit of a segmented message. */
    public static final int USUAL_BYTES = 128 << 10;
    /** A longer message is never collected, and waits for its receive. */
    public static final int MAX_BYTES = 1 << 20;

    private static final int MAX_SPARES = 8;

    private final Pool<ByteBuffer> spares = new Pool<>(() -> ByteBuffer.allocate(USUAL_BYTES), MAX_SPARES);
    private final long budget;
    private long lentBytes;

    /** One message may exceed the budget if it is the only one. */
    ReassemblyBuffers(long budget) {
        this.budget = budget;
    }

    /** Lends a buffer for a message, or returns null if there is no room for it now. */
    @Nullable
    ByteBuffer take(long length) {
        if (length > MAX_BYTES || lentBytes + length > Math.max(length, budget)) {
            return null;
        }
        ByteBuffer buffer = length <= USUAL_BYTES ? spares.take() : ByteBuffer.allocate((int) length);
        lentBytes += buffer.capacity();
        return buffer;
    }

    void give(ByteBuffer buffer) {
        lentBytes -= buffer.capacity();
        if (buffer.capacity() == USUAL_BYTES) {
            spares.give(buffer);
        }
    }
}
