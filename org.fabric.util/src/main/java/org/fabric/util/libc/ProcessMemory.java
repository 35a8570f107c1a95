package org.fabric.util.libc;

import java.nio.ByteBuffer;

/**
 * Copies from the memory of another process in one step. A process id can be reused, so each copy also reads a cookie
 * that only the intended process holds. An instance is the scratch memory for the call, so it is not thread-safe.
 */
public final class ProcessMemory {
    /** The result of a copy that was cut short, or that met another process than the intended one. */
    public static final int MISMATCH = -1;

    // Two local iovecs, two remote ones, and the cookie as it was read.
    private static final int REMOTE = 32;
    private static final int COOKIE = 64;

    private final NativeBlock block = new NativeBlock(COOKIE + Long.BYTES);

    /** A process, and the value that it holds at an address. */
    public record Identity(int process, long cookieAddress, long cookie) {}

    /** Copies to a local address, which must be valid. Returns 0, an {@link Errno}, or {@link #MISMATCH}. */
    public int read(Identity from, long remote, long local, long length) {
        ByteBuffer vectors = block.bytes;
        vectors.putLong(0, block.address + COOKIE)
                .putLong(8, Long.BYTES)
                .putLong(16, local)
                .putLong(24, length);
        vectors.putLong(REMOTE, from.cookieAddress()).putLong(REMOTE + 8, Long.BYTES);
        vectors.putLong(REMOTE + 16, remote).putLong(REMOTE + 24, length);
        long copied = Errno.orNegated(Libc.processVmReadv(from.process(), block.address, 2, block.address + REMOTE, 2));
        if (copied < 0) {
            return (int) -copied;
        }
        return copied == Long.BYTES + length && vectors.getLong(COOKIE) == from.cookie() ? 0 : MISMATCH;
    }
}
