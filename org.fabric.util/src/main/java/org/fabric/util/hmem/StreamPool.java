package org.fabric.util.hmem;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import org.fabric.api.DeviceRuntime;
import org.fabric.api.DeviceRuntime.CopyStream;
import org.fabric.api.FabricException;
import org.slf4j.LoggerFactory;

/** Idle streams. Each {@link AsyncCopy} borrows one of its own, so that it gets no other's errors. */
final class StreamPool {
    private final DeviceRuntime runtime;
    private final List<ArrayDeque<CopyStream>> byDevice = new ArrayList<>();

    StreamPool(DeviceRuntime runtime) {
        this.runtime = runtime;
    }

    CopyStream take(int device) {
        CopyStream idle = idle(device).pollLast();
        return idle != null ? idle : runtime.openStream(device);
    }

    void give(int device, CopyStream stream) {
        idle(device).addLast(stream);
    }

    void close() {
        byDevice.forEach(streams -> streams.forEach(StreamPool::close));
        byDevice.clear();
    }

    private ArrayDeque<CopyStream> idle(int device) {
        while (byDevice.size() <= device) {
            byDevice.add(new ArrayDeque<>());
        }
        return byDevice.get(device);
    }

    private static void close(CopyStream stream) {
        try {
            stream.close();
        } catch (FabricException e) {
            LoggerFactory.getLogger(StreamPool.class).warn("cannot close a stream: {}", e.getMessage());
        }
    }
}
