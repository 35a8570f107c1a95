package org.fabric.prov.efa.device;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Objects;
import java.util.Set;
import org.fabric.util.libc.Pages;
import org.fabric.util.verbs.DeviceAccess;
import org.fabric.util.verbs.Registrar;

/**
 * A fixed number of packet buffers under one registration. The last one given back is taken first, while it is warm.
 */
public final class PacketPool implements AutoCloseable {
    private static final int CACHE_LINE = 64;

    private final Adapter adapter;
    private final int packetBytes;
    private final int stride;
    private final long address;
    private final ByteBuffer bytes;
    private final Registrar.Keys keys;
    private final int[] free;
    private int available;
    private boolean closed;

    PacketPool(Adapter adapter, int packets, int packetBytes) {
        this.adapter = adapter;
        this.packetBytes = packetBytes;
        stride = (packetBytes + CACHE_LINE - 1) & -CACHE_LINE;
        int size = Math.multiplyExact(packets, stride);
        free = new int[packets];
        Arrays.setAll(free, i -> packets - 1 - i);
        available = packets;
        address = Pages.allocate(size);
        try {
            keys = adapter.registrations().register(address, size, Set.of(DeviceAccess.LOCAL_WRITE));
        } catch (RuntimeException e) {
            Pages.unmap(address, size);
            throw e;
        }
        bytes = Pages.view(address, size);
    }

    /** Returns the number of a free packet, or -1. */
    public int take() {
        return available == 0 ? -1 : free[--available];
    }

    public void give(int packet) {
        free[available++] = packet;
    }

    public int available() {
        return available;
    }

    public int capacity() {
        return free.length;
    }

    public int packetBytes() {
        return packetBytes;
    }

    /** Returns all the packets, little-endian. Use only its absolute methods. After the close it is empty. */
    public ByteBuffer bytes() {
        return bytes;
    }

    /** Returns where a packet starts in {@link #bytes()}. */
    public int index(int packet) {
        return Objects.checkIndex(packet, free.length) * stride;
    }

    public long address(int packet) {
        return address + index(packet);
    }

    public int localKey() {
        return keys.localKey();
    }

    /** Frees the memory. Close the ports that use it first. */
    @Override
    public void close() {
        if (!closed) {
            closed = true;
            adapter.pools.remove(this);
            keys.close();
            // A late access then throws, where it would have crashed.
            bytes.limit(0);
            Pages.unmap(address, bytes.capacity());
        }
    }
}
