package org.fabric.util.hmem;

import java.nio.ByteBuffer;
import org.fabric.api.ClosedException;
import org.fabric.api.FabricException;
import org.jspecify.annotations.Nullable;

/** The device memory behind one buffer. Any thread may call it. */
public final class DeviceRange {
    private final DeviceAllocation allocation;
    private final long address;
    private volatile boolean released;

    DeviceRange(DeviceAllocation allocation, long address) {
        this.allocation = allocation;
        this.address = address;
    }

    public DeviceAllocation allocation() {
        return allocation;
    }

    public int device() {
        return allocation.device();
    }

    /** Returns the device pointer to its first byte. */
    public long address() {
        return address;
    }

    /** Returns where it starts in its allocation. */
    public long offset() {
        return address - allocation.base();
    }

    /** Returns the monitor under which this process updates device memory atomically, whatever the domain. */
    public Object atomicsLock() {
        return allocation.memory.atomicsLock;
    }

    /** Returns why it can no longer be used, or null. */
    public @Nullable String damage() {
        if (released) {
            return "its device memory has been closed";
        }
        return allocation.exists() ? null : "the owner of its device memory has freed that";
    }

    /** Copies out, and waits for that. */
    public void read(long offset, ByteBuffer to, int index, int count) {
        allocation.memory.copier.copy(this, offset, to, index, count, false);
    }

    /** Copies in, and waits for that. */
    public void write(long offset, ByteBuffer from, int index, int count) {
        allocation.memory.copier.copy(this, offset, from, index, count, true);
    }

    /**
     * Ends its use, once no domain has a copy under way. Call it once.
     *
     * @param closed whether the application has closed it, and so may be about to free memory that it owns
     */
    public void release(boolean closed) {
        synchronized (allocation.memory.copier) {
            released = true;
        }
        if (allocation.memory.allocations.release(allocation) && closed && !allocation.isOwned()) {
            allocation.awaitLoans();
        }
    }

    boolean isReleased() {
        return released;
    }

    void checkUsable() {
        if (released) {
            throw new ClosedException("the device buffer is closed");
        }
        if (!allocation.exists()) {
            throw FabricException.invalid("cannot use the device buffer at 0x%x: its owner has freed it", address);
        }
    }
}
