package org.fabric.util.memory;

import java.nio.ByteBuffer;
import org.fabric.util.progress.Internal;

/** The application's memory, as a transport copies from it: a buffer, or an operation's payload. */
@Internal
public interface ByteSource {
    /** Copies {@code count} bytes from a position to an index of a buffer. */
    void copyTo(long position, ByteBuffer to, int index, int count);
}
