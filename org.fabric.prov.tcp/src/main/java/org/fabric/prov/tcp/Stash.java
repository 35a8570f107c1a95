package org.fabric.prov.tcp;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.fabric.util.memory.Bytes;

/** Bytes that a connection must keep between its turns with the domain's buffers. It takes memory only when used. */
final class Stash {
    private static final ByteBuffer NO_BYTES = ByteBuffer.allocate(0);

    private ByteBuffer bytes = NO_BYTES;
    private int start;
    private int end;

    boolean isEmpty() {
        return start == end;
    }

    int size() {
        return end - start;
    }

    /** Returns the buffer that holds them from {@link #start()} on, until the next {@link #extend}. */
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
            ByteBuffer room = size + count <= bytes.capacity()
                    ? bytes
                    : ByteBuffer.allocate(Integer.highestOneBit(2 * (size + count) - 1))
                            .order(ByteOrder.LITTLE_ENDIAN);
            room.put(0, bytes, start, size);
            bytes = room;
            start = 0;
            end = size;
        }
        end += count;
        return end - count;
    }

    void append(ByteBuffer from, int index, int count) {
        int at = extend(count);
        Bytes.copy(from, index, bytes, at, count);
    }

    /** Copies the first bytes to the start of a buffer, and keeps them. */
    void peek(ByteBuffer to, int count) {
        Bytes.copy(bytes, start, to, 0, count);
    }

    void remove(int count) {
        start += count;
        if (start == end) {
            start = 0;
            end = 0;
            if (bytes.capacity() > 2 * Poller.CAPACITY) {
                bytes = NO_BYTES;
            }
        }
    }
}
