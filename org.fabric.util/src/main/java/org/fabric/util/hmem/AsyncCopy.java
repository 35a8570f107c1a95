package org.fabric.util.hmem;

import org.fabric.api.DeviceRuntime.CopyStream;
import org.fabric.api.FabricException;
import org.jspecify.annotations.Nullable;

/** Copies that land in order, on a stream that is borrowed while any runs. Once a method has thrown, none is running. */
final class AsyncCopy {
    private final StreamPool streams;
    private @Nullable CopyStream running;
    private int device;

    enum Direction {
        TO_HOST,
        TO_DEVICE,
        ON_DEVICE
    }

    AsyncCopy(StreamPool streams) {
        this.streams = streams;
    }

    void start(Direction direction, int onDevice, long to, long from, long length) {
        if (onDevice != device) {
            await();
        }
        CopyStream stream = running != null ? running : streams.take(onDevice);
        running = stream;
        device = onDevice;
        try {
            switch (direction) {
                case TO_HOST -> stream.copyToHost(to, from, length);
                case TO_DEVICE -> stream.copyToDevice(to, from, length);
                case ON_DEVICE -> stream.copyOnDevice(to, from, length);
            }
        } catch (FabricException e) {
            try {
                await();
            } catch (FabricException earlier) {
                e.addSuppressed(earlier);
            }
            throw e;
        }
    }

    boolean hasLanded() {
        boolean ended = true;
        try {
            ended = running == null || running.isIdle();
            return ended;
        } finally {
            if (ended) {
                end();
            }
        }
    }

    void await() {
        try {
            if (running != null) {
                running.await();
            }
        } finally {
            end();
        }
    }

    private void end() {
        if (running != null) {
            streams.give(device, running);
            running = null;
        }
    }
}
