package org.fabric.util.hmem;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import org.fabric.api.DeviceRuntime.Allocation;
import org.jspecify.annotations.Nullable;

/**
 * The device allocations that this process's buffers lie in. Buffers in one allocation share its record, and so its IPC
 * handle. An address can be freed and allocated again, so the driver's id says whether a record is still the right one.
 */
final class AllocationTable {
    private final DeviceMemory memory;
    private final NavigableMap<Long, DeviceAllocation> byBase = new TreeMap<>();
    private final Map<ByteBuffer, DeviceAllocation> byHandle = new HashMap<>();

    /** Those that have no buffers any more, and that a peer may still have open. */
    private final Set<DeviceAllocation> retired = new HashSet<>();

    AllocationTable(DeviceMemory memory) {
        this.memory = memory;
    }

    /** Counts one more buffer in the allocation that was found at an address. */
    DeviceAllocation acquire(Allocation found, long address, boolean owned) {
        if (found.managed() && !owned) {
            // It is never lent, so there is nothing to share. It may also be made of pieces, each with an id of its
            // own.
            return new DeviceAllocation(memory, found, address, false);
        }
        List<DeviceAllocation> stale;
        DeviceAllocation allocation;
        synchronized (this) {
            stale = staleUnder(found);
            stale.forEach(this::remove);
            allocation =
                    byBase.computeIfAbsent(found.base(), base -> new DeviceAllocation(memory, found, address, owned));
            allocation.buffers++;
        }
        // A peer cannot open the new allocation while it has the old one at that address.
        stale.forEach(DeviceAllocation::retire);
        return allocation;
    }

    /** Counts one buffer fewer, and retires the allocation with its last. Returns whether it did. */
    boolean release(DeviceAllocation allocation) {
        synchronized (this) {
            if (--allocation.buffers > 0 || !remove(allocation)) {
                return false;
            }
        }
        allocation.retire();
        return true;
    }

    synchronized void exported(byte[] handle, DeviceAllocation allocation) {
        byHandle.put(ByteBuffer.wrap(handle), allocation);
    }

    /** Returns the allocation behind a handle that this very process has made. */
    synchronized @Nullable DeviceAllocation withHandle(byte[] handle) {
        return byHandle.get(ByteBuffer.wrap(handle));
    }

    synchronized List<DeviceAllocation> retired() {
        return List.copyOf(retired);
    }

    /** Forgets an allocation that nobody uses any more. */
    synchronized void forget(DeviceAllocation allocation, byte @Nullable [] handle) {
        retired.remove(allocation);
        if (handle != null) {
            byHandle.remove(ByteBuffer.wrap(handle), allocation);
        }
    }

    /** Frees everything, after a short wait for the peers. What is still in use belongs to buffers that were dropped. */
    void close() {
        List<DeviceAllocation> dropped;
        synchronized (this) {
            dropped = List.copyOf(byBase.values());
            dropped.forEach(this::remove);
        }
        dropped.forEach(DeviceAllocation::retire);
        for (DeviceAllocation allocation : retired()) {
            allocation.awaitLoans();
            allocation.free();
        }
    }

    private boolean remove(DeviceAllocation allocation) {
        return byBase.remove(allocation.base(), allocation) && retired.add(allocation);
    }

    /** Returns the records of earlier allocations at these addresses, whose owner freed them with a buffer still open. */
    private List<DeviceAllocation> staleUnder(Allocation found) {
        List<DeviceAllocation> stale = new ArrayList<>();
        for (DeviceAllocation known : byBase.headMap(found.base() + found.size(), false)
                .descendingMap()
                .values()) {
            if (known.base() + known.size() <= found.base()) {
                break;
            }
            if (known.id() != found.id()) {
                stale.add(known);
            }
        }
        return stale;
    }
}
