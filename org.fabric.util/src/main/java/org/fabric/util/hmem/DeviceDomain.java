package org.fabric.util.hmem;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.util.hmem.DeviceStatistics.Count;
import org.fabric.util.progress.Engine;
import org.jspecify.annotations.Nullable;

/** What a domain with {@code FI_HMEM} needs to move device memory. The engine's lock guards it. */
public final class DeviceDomain {
    final DeviceMemory memory;
    final StreamPool streams;

    private final Engine engine;
    private final DeviceStatistics statistics = new DeviceStatistics();
    private final ArrayDeque<Pipeline> pipelines = new ArrayDeque<>();
    private @Nullable ChunkPool chunks;
    private ByteBuffer scratch = ByteBuffer.allocate(0);

    public DeviceDomain(DeviceMemory memory, Engine engine) {
        this.memory = memory;
        this.engine = engine;
        streams = new StreamPool(memory.runtime);
    }

    public DeviceMemory memory() {
        return memory;
    }

    public DeviceStatistics statistics() {
        return statistics;
    }

    /** Returns whether other processes and network devices may reach device memory directly. */
    public boolean allowsPeerToPeer() {
        return engine.settings().peerToPeer();
    }

    /**
     * Prepares to move a range. Pinning may wait for the device's kernels, which may be waiting for the network, so it
     * is done here, in the application's call, and never during progress.
     */
    public void admit(DeviceRange range) {
        if (!range.allocation().memory.equals(memory)) {
            throw FabricException.invalid(
                    "the device buffer is of another instance of %s than this domain; open a new fabric",
                    range.allocation().memory.runtime.name());
        }
        if (chunks == null) {
            memory.add(this);
            chunks = new ChunkPool(memory.runtime, range.device(), streams);
        }
    }

    /** Lends a pipeline until its {@link Pipeline#release()}. */
    public Pipeline openPipeline() {
        return pipelines.isEmpty() ? new Pipeline(this) : pipelines.removeLast();
    }

    /** Copies in or out, and waits for that. */
    void copyNow(DeviceRange range, long offset, ByteBuffer other, int index, int count, boolean in) {
        chunks().reserve().copyNow(range, offset, other, index, count, in);
        statistics.add(in ? Count.STAGED_TO_DEVICE : Count.STAGED_TO_HOST, count);
    }

    /** Returns host memory that is the caller's until it lets go of the lock. */
    public ByteBuffer scratch(int length) {
        if (scratch.capacity() < length) {
            scratch = ByteBuffer.allocate(2 * length);
        }
        return scratch;
    }

    /** Returns a dmabuf descriptor, which the caller closes, for whole host pages that cover part of a range. */
    public int exportDmabuf(DeviceRange range, long address, long length) {
        return memory.runtime.exportDmabuf(range.device(), address, length);
    }

    /** Throws the reason if no network device may be given a range. */
    public void checkRegistrable(DeviceRange range) {
        if (!allowsPeerToPeer()) {
            throw new FabricException(ErrorCode.NOT_SUPPORTED, "FI_HMEM_DISABLE_P2P is set");
        }
        try {
            range.allocation().checkFixed();
        } catch (FabricException e) {
            statistics.refused("a registration", e);
            throw e;
        }
    }

    /** Ends the copies of a range that is being closed, even those of an operation that has yet to end. */
    public void evict(DeviceRange range) {
        if (chunks != null) {
            chunks.settle(range);
        }
    }

    /** Frees what it holds, when the domain closes or the runtime stops. It takes the lock itself. */
    public void close() {
        engine.lock();
        try {
            if (chunks != null) {
                chunks.close();
                chunks = null;
            }
            streams.close();
            memory.remove(this);
        } finally {
            engine.unlock();
        }
    }

    ChunkPool chunks() {
        return requireNonNull(chunks);
    }

    long nanoTime() {
        return engine.clock().nanoTime();
    }

    void recycle(Pipeline pipeline) {
        pipelines.addLast(pipeline);
    }
}
