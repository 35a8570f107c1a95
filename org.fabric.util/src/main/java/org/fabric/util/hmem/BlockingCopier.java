package org.fabric.util.hmem;

import java.nio.ByteBuffer;
import org.fabric.api.DeviceRuntime;
import org.jspecify.annotations.Nullable;

/** Makes the copies behind the accessors of device buffers, which belong to no domain. They take turns. */
final class BlockingCopier {
    private static final int SIZE = 1 << 20;

    private final DeviceRuntime runtime;
    private final StreamPool streams;
    private @Nullable PinnedMemory pinned;
    private @Nullable Chunk chunk;

    BlockingCopier(DeviceRuntime runtime) {
        this.runtime = runtime;
        streams = new StreamPool(runtime);
    }

    synchronized void copy(DeviceRange range, long offset, ByteBuffer other, int index, int count, boolean in) {
        range.checkUsable();
        if (chunk == null) {
            pinned = new PinnedMemory(runtime, range.device(), SIZE);
            chunk = new Chunk(streams, pinned.address(), SIZE);
        }
        chunk.copyNow(range, offset, other, index, count, in);
    }

    synchronized void close() {
        streams.close();
        if (pinned != null) {
            pinned.close();
            pinned = null;
            chunk = null;
        }
    }
}
