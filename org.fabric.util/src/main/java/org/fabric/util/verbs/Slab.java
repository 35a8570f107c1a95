package org.fabric.util.verbs;

import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.Set;
import java.util.stream.IntStream;
import org.fabric.util.libc.Pages;

/** A fixed number of equal chunks under one registration. The last one given back is taken first, while it is warm. */
public final class Slab implements AutoCloseable {
    private static final int CACHE_LINE = 64;

    private final Set<Slab> open;
    private final int chunkBytes;
    private final int stride;
    private final long address;
    private final ByteBuffer bytes;
    private final Registrar.Keys keys;
    private final int[] free;
    private int available;

    /** The slab is a member of {@code open} until it is closed. */
    public Slab(Registrar registrar, Set<Slab> open, int chunks, int chunkBytes, Set<DeviceAccess> access) {
        this.open = open;
        this.chunkBytes = chunkBytes;
        stride = (chunkBytes + CACHE_LINE - 1) & -CACHE_LINE;
        int size = Math.multiplyExact(chunks, stride);
        free = IntStream.range(0, chunks).map(chunk -> chunks - 1 - chunk).toArray();
        available = chunks;
        address = Pages.allocate(size);
        try {
            keys = registrar.register(address, size, access);
        } catch (RuntimeException e) {
            Pages.unmap(address, size);
            throw e;
        }
        bytes = Pages.view(address, size);
        open.add(this);
    }

    /** Returns the number of a free chunk, or -1. */
    public int take() {
        return available == 0 ? -1 : free[--available];
    }

    public void give(int chunk) {
        free[available++] = chunk;
    }

    public int available() {
        return available;
    }

    public int capacity() {
        return free.length;
    }

    public int chunkBytes() {
        return chunkBytes;
    }

    /** Returns all the chunks, little-endian. Use only its absolute methods. After the close it is empty. */
    public ByteBuffer bytes() {
        return bytes;
    }

    /** Returns where a chunk starts in {@link #bytes()}. */
    public int index(int chunk) {
        return Objects.checkIndex(chunk, free.length) * stride;
    }

    public long address(int chunk) {
        return address + index(chunk);
    }

    public int localKey() {
        return keys.localKey();
    }

    public int remoteKey() {
        return keys.remoteKey();
    }

    /** Frees the memory. No pending request may name it. */
    @Override
    public void close() {
        if (open.remove(this)) {
            keys.close();
            // A late access then throws, where it would have crashed.
            bytes.limit(0);
            Pages.unmap(address, bytes.capacity());
        }
    }
}
