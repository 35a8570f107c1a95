package org.fabric.util.hmem;

import org.fabric.api.FabricException;
import org.fabric.util.hmem.DeviceStatistics.Count;
import org.jspecify.annotations.Nullable;

/** One copy at a time from a peer's device memory to this process's. No method throws. The engine's lock guards it. */
public final class PeerCopy {
    private final DeviceStatistics statistics;
    private final AsyncCopy copy;
    private @Nullable String failure;

    /** The bytes of the copy that has yet to land, or 0. */
    private long running;

    public PeerCopy(DeviceDomain domain) {
        statistics = domain.statistics();
        copy = new AsyncCopy(domain.streams);
    }

    /** Starts a copy to an admitted range, or returns false if the bytes must go another way. */
    public boolean start(PeerMemory from, long fromOffset, DeviceRange to, long toOffset, long length) {
        failure = null;
        try {
            boolean started = fromOffset >= 0
                    && length <= from.size() - fromOffset
                    && from.startCopy(copy, fromOffset, to.address() + toOffset, length);
            running = started ? length : 0;
            return started;
        } catch (FabricException e) {
            fail(e);
            return true;
        }
    }

    /** Returns whether the last copy has landed or failed. */
    public boolean hasEnded() {
        try {
            if (copy.hasLanded()) {
                landed();
            }
        } catch (FabricException e) {
            fail(e);
        }
        return running == 0;
    }

    /** Waits until the last copy has landed or failed. */
    public void await() {
        try {
            copy.await();
            landed();
        } catch (FabricException e) {
            fail(e);
        }
    }

    /** Returns why the last copy has failed, or null. */
    public @Nullable String failure() {
        return failure;
    }

    private void landed() {
        statistics.add(Count.IPC_COPIED, running);
        running = 0;
    }

    private void fail(FabricException cause) {
        failure = statistics.failed(cause);
        running = 0;
    }
}
