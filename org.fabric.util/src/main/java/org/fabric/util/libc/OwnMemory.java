package org.fabric.util.libc;

import java.nio.ByteBuffer;

/**
 * Has the kernel copy within this process, where a page that is missing gives an error and not a signal. Each copy
 * returns 0 or an {@link Errno}: {@code EFAULT} for such a page, and another where the call is forbidden.
 */
public final class OwnMemory {
    private static final int PROCESS = (int) ProcessHandle.current().pid();

    // The block holds two iovecs, and a stage for bytes that come from the heap or go there.
    private static final int IOVEC_SIZE = 16;
    private static final int STAGE = 2 * IOVEC_SIZE;
    private static final int STAGE_SIZE = 64 << 10;
    private static final NativeBlock BLOCK = new NativeBlock(STAGE + STAGE_SIZE);

    private OwnMemory() {}

    /** Returns whether reading a byte is known to fault. */
    public static synchronized boolean faults(long address) {
        return copy(address, BLOCK.address + STAGE, 1) == Errno.EFAULT;
    }

    /** Copies from an address. */
    public static int read(long address, ByteBuffer to, int index, int length) {
        int errno = 0;
        for (int done = 0; done < length && errno == 0; done += STAGE_SIZE) {
            errno = readPiece(address + done, to, index + done, Math.min(STAGE_SIZE, length - done));
        }
        return errno;
    }

    /** Copies to an address. */
    public static int write(long address, ByteBuffer from, int index, int length) {
        int errno = 0;
        for (int done = 0; done < length && errno == 0; done += STAGE_SIZE) {
            errno = writePiece(address + done, from, index + done, Math.min(STAGE_SIZE, length - done));
        }
        return errno;
    }

    private static synchronized int readPiece(long address, ByteBuffer to, int index, int length) {
        int errno = copy(address, BLOCK.address + STAGE, length);
        if (errno == 0) {
            to.put(index, BLOCK.bytes, STAGE, length);
        }
        return errno;
    }

    private static synchronized int writePiece(long address, ByteBuffer from, int index, int length) {
        BLOCK.bytes.put(STAGE, from, index, length);
        return copy(BLOCK.address + STAGE, address, length);
    }

    private static int copy(long from, long to, int length) {
        BLOCK.bytes.putLong(0, to).putLong(Long.BYTES, length);
        BLOCK.bytes.putLong(IOVEC_SIZE, from).putLong(IOVEC_SIZE + Long.BYTES, length);
        long copied = Errno.orNegated(Libc.processVmReadv(PROCESS, BLOCK.address, 1, BLOCK.address + IOVEC_SIZE, 1));
        return copied < 0 ? (int) -copied : copied == length ? 0 : Errno.EFAULT;
    }
}
