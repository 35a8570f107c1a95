package org.fabric.prov.tcp.stream;

import java.nio.ByteBuffer;
import org.fabric.util.memory.Bytes;

/**
 * Bytes that a connection must keep between its turns with the staging buffers: a partial frame, or output that the
 * socket has not taken. An empty queue holds no memory.
 */
final class ByteQueue {
    private static final ByteBuffer NO_BYTES = ByteBuffer.allocate(0);

    private final BufferPool pool;
    private ByteBuffer bytes = NO_BYTES;
    private int start;
    private int end;

    ByteQueue(BufferPool pool) {
        this.pool = pool;
    }

    boolean isEmpty() {
        return start == end;
    }

    int size() {
        return end - start;
    }

    /** Returns the buffer that holds the bytes from {@link #start()} on, until the queue next changes. */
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
            moveTo(pool.take(size + count).put(0, bytes, start, size), size);
        }
        end += count;
        return end - count;
    }

    void append(ByteBuffer from, int index, int count) {
        if (count > 0) {
            int at = extend(count);
            Bytes.copy(from, index, bytes, at, count);
        }
    }

    /** Copies the first bytes to the start of a buffer, and keeps them. */
    void peek(ByteBuffer to, int count) {
        Bytes.copy(bytes, start, to, 0, count);
    }

    void remove(int count) {
        start += count;
        if (start == end) {
            clear();
        }
    }

    void clear() {
        moveTo(NO_BYTES, 0);
    }

    private void moveTo(ByteBuffer next, int size) {
        if (bytes.capacity() > 0) {
            pool.give(bytes);
        }
        bytes = next;
        start = 0;
        end = size;
    }
}
