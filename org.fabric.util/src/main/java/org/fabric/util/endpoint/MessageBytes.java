package org.fabric.util.endpoint;

import org.fabric.util.memory.UserMemory;
import org.fabric.util.progress.Internal;

/** The bytes of a message that has arrived whole. */
@Internal
public interface MessageBytes {
    /** Copies the first {@code count} to a position in a receive's memory. */
    void copyTo(UserMemory target, long position, int count);
}
