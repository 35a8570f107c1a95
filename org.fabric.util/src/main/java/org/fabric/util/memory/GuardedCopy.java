package org.fabric.util.memory;

import java.nio.ByteBuffer;
import org.fabric.util.libc.Errno;
import org.fabric.util.libc.OwnMemory;
import org.jspecify.annotations.Nullable;

/**
 * Copies to and from memory that can vanish. The JVM reports a touch of a truncated file as an error in whatever code
 * runs later, and an exception would leave a transport half way through a frame, so these return the cause instead.
 */
final class GuardedCopy {
    static final String ARENA_CLOSED = "the arena of its memory has been closed";

    private static final String CONFINED =
            "its memory is confined to a thread other than the one that polled; use a shared arena";

    private GuardedCopy() {}

    /** Copies in or out. Returns null, or why the bytes are not the right ones. */
    static @Nullable String copy(
            HostBuffer buffer, Backing backing, long offset, ByteBuffer other, int index, int length, boolean in) {
        if (backing.isFile() && length > 0) {
            // However short the copy, a truncation could come between it and a check.
            int errno = byKernel(buffer, offset, other, index, length, in);
            String damage = backing.damage(buffer, offset + length);
            if (damage != null || errno == 0) {
                return damage;
            }
            if (errno == Errno.EFAULT) {
                return "a page of the mapped file is missing, as where the file was truncated or its disk is full";
            }
        }
        try {
            if (in) {
                buffer.copyFrom(offset, other, index, length);
            } else {
                buffer.copyTo(offset, other, index, length);
            }
            return null;
        } catch (IllegalStateException e) {
            return ARENA_CLOSED;
        } catch (RuntimeException e) {
            if (!isWrongThread(e)) {
                throw e;
            }
            // Only its own thread can tell that it has not been freed. The kernel may read it anyway, but not write.
            return in || byKernel(buffer, offset, other, index, length, false) != 0 ? CONFINED : null;
        }
    }

    /** Returns whether an access failed because its arena is confined. The class is not in Java 17. */
    static boolean isWrongThread(RuntimeException e) {
        return e.getClass().getName().equals("java.lang.WrongThreadException");
    }

    private static int byKernel(HostBuffer buffer, long offset, ByteBuffer other, int index, int length, boolean in) {
        long address = buffer.address() + offset;
        return in ? OwnMemory.write(address, other, index, length) : OwnMemory.read(address, other, index, length);
    }
}
