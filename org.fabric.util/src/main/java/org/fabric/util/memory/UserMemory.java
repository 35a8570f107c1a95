package org.fabric.util.memory;

import java.nio.ByteBuffer;
import org.fabric.util.progress.Internal;

/** The application's memory, as a transport copies it: a buffer, or an operation's payload. */
@Internal
public interface UserMemory {
    /** Copies {@code count} bytes from a position to an index of a buffer. */
    void copyTo(long position, ByteBuffer to, int index, int count);

    /** Copies {@code count} bytes to a position, from an index of a buffer. */
    void copyFrom(long position, ByteBuffer from, int index, int count);

    /** Notes that a transport moves so many bytes of it. Wrapped memory is vetted for {@link #addressForLibc} once that is worth the cost. */
    void countMoved(long bytes);

    /**
     * Returns the address of {@code count} bytes at a position if libc may copy them, or else 0. The JVM survives a fault in its own
     * copy but not in libc's, so it must be known that the memory can neither move nor vanish. The address is valid while this object
     * is reachable.
     *
     * @param write whether libc will write there
     */
    long addressForLibc(long position, int count, boolean write);
}
