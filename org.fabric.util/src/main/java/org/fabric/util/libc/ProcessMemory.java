package org.fabric.util.libc;

import java.util.Objects;

/**
 * Copies from the memory of another process in one step. A process id can be reused, so each copy also reads a cookie
 * that only the intended process holds. An instance is the scratch memory for the call, so it is not thread-safe.
 */
public final class ProcessMemory {
    /** The result of a copy that was cut short, or that met another process than the intended one. */
    public static final int MISMATCH = -1;

    /** The most ranges in one copy. */
    public static final int MAX_RANGES = 32;

    // The local iovecs and the remote ones, of which the first are for the cookie; then the cookie as it was read.
    private static final int IOVEC_SIZE = 16;
    private static final int REMOTE = (1 + MAX_RANGES) * IOVEC_SIZE;
    private static final int COOKIE = 2 * REMOTE;

    private final NativeBlock block = new NativeBlock(COOKIE + Long.BYTES);
    private int ranges;
    private long bytes;

    /** A process, and the value that it holds at an address. */
    public record Identity(int process, long cookieAddress, long cookie) {}

    /** Adds a range to the next {@link #read}. The local address must be valid. */
    public ProcessMemory add(long remote, long local, long length) {
        Objects.checkIndex(ranges, MAX_RANGES);
        put(++ranges, remote, local, length);
        bytes += length;
        return this;
    }

    /** Copies the ranges with one call, and forgets them. Returns 0, an {@link Errno}, or {@link #MISMATCH}. */
    public int read(Identity from) {
        int count = 1 + ranges;
        long expected = Long.BYTES + bytes;
        ranges = 0;
        bytes = 0;
        put(0, from.cookieAddress(), block.address + COOKIE, Long.BYTES);
        long copied = Libc.processVmReadv(from.process(), block.address, count, block.address + REMOTE, count);
        if (copied < 0) {
            return (int) -copied;
        }
        return copied == expected && block.bytes.getLong(COOKIE) == from.cookie() ? 0 : MISMATCH;
    }

    private void put(int index, long remote, long local, long length) {
        int at = index * IOVEC_SIZE;
        block.bytes.putLong(at, local).putLong(at + Long.BYTES, length);
        block.bytes.putLong(REMOTE + at, remote).putLong(REMOTE + at + Long.BYTES, length);
    }
}
