package org.fabric.util.endpoint.receive;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import org.fabric.util.endpoint.MessageBytes;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.memory.UserMemory;
import org.fabric.util.memory.WordCopy;
import org.jspecify.annotations.Nullable;

/** A message that lies in a byte buffer. It is reused from one to the next. */
final class BufferedBytes implements MessageBytes {
    private @Nullable ByteBuffer bytes;
    private int index;

    @SuppressWarnings("ReferenceEquality")
    BufferedBytes at(ByteBuffer newBytes, int newIndex) {
        if (bytes != newBytes) {
            bytes = newBytes;
        }
        index = newIndex;
        return this;
    }

    @Override
    public void copyTo(UserMemory target, long position, int count) {
        if (target instanceof HostBuffer buffer) {
            WordCopy.in(requireNonNull(bytes), index, buffer, position, count);
        } else {
            target.copyFrom(position, requireNonNull(bytes), index, count);
        }
    }
}
