package org.fabric.prov.efa.heap;

import java.nio.ByteBuffer;

/** A packet, or a part of one, that is kept on the heap so that the device's buffer can be used again. */
public final class PacketCopy {
    private final ByteBuffer bytes;
    int length;

    PacketCopy(int capacity) {
        bytes = ByteBuffer.allocate(capacity);
    }

    /** Returns its buffer, whose first {@link #length()} bytes are in use. */
    public ByteBuffer bytes() {
        return bytes;
    }

    public int length() {
        return length;
    }

    /** Returns the heap that it takes. */
    public int capacity() {
        return bytes.capacity();
    }
}
