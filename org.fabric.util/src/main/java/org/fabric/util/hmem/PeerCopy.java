package org.fabric.util.hmem;

import org.fabric.api.FabricException;
import org.fabric.util.hmem.DeviceStatistics.Count;
import org.jspecify.annotations.Nullable;

/**
 * Copies from a peer's device memory to this process's, in batches. The copies of a batch run in order, and end or fail
 * together. No method throws. The engine's lock guards it.
 */
public final class PeerCopy {
    private final DeviceStatistics statistics;
    private final AsyncCopy copy;
    private @Nullable String failure;

    /** The bytes of the copies that have yet to land, or 0. */
    private long running;

    public PeerCopy(DeviceDomain domain) {
        statistics = domain.statistics();
        copy = new AsyncCopy(domain.streams);
    }

    /** Begins an empty batch, once the last one has ended. */
    public void begin() {
        failure = null;
    }

    /** Starts one more copy, to an admitted range, or returns false if the bytes cannot go with this batch. */
    public boolean add(PeerMemory from, long fromOffset, DeviceRange to, long toOffset, long length) {
        try {
            boolean started = failure == null
                    && (running == 0 || from.copiesInBackground())
                    && fromOffset >= 0
                    && length <= from.size() - fromOffset
                    && from.startCopy(copy, fromOffset, to.address() + toOffset, length);
            running += started ? length : 0;
            return started;
        } catch (FabricException e) {
            fail(e);
            return true;
        }
    }

    /** Returns whether the batch has landed or failed. */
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

    /** Waits until the batch has landed or failed. */
    public void await() {
        try {
            copy.await();
            landed();
        } catch (FabricException e) {
            fail(e);
        }
    }

    /** Returns why the batch has failed, or null. */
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
