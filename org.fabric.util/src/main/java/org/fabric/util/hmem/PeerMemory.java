package org.fabric.util.hmem;

import org.fabric.util.hmem.AsyncCopy.Direction;
import org.fabric.util.hmem.IpcMappings.Mapping;
import org.jspecify.annotations.Nullable;

/** A device allocation that a peer on this host has lent by its handle, as a source of {@link PeerCopy copies}. */
public abstract sealed class PeerMemory {
    private PeerMemory() {}

    /** Returns the memory behind a handle of this very process, which cannot open its own handles; or else null. */
    public static @Nullable PeerMemory ofThisProcess(DeviceDomain domain, byte[] handle) {
        DeviceAllocation allocation = domain.memory.allocations.withHandle(handle);
        return allocation == null ? null : new Own(allocation);
    }

    /** Opens another process's handle for the use of a device, or throws the driver's refusal. */
    public static PeerMemory open(DeviceDomain domain, byte[] handle, int device) {
        IpcMappings mappings = domain.memory.mappings;
        return new Opened(mappings, mappings.acquire(handle, device, domain.statistics()));
    }

    /** Lets go of it. No copy may be using it. */
    public abstract void close();

    abstract long size();

    /** Returns whether its copies run on after their start, without which a batch would only delay the first. */
    final boolean copiesInBackground() {
        return this instanceof Opened;
    }

    /** Starts a copy of a range that lies within it, or returns false if the bytes must go another way. */
    abstract boolean startCopy(AsyncCopy copy, long offset, long to, long length);

    private static final class Opened extends PeerMemory {
        private final IpcMappings mappings;
        private final Mapping mapping;

        Opened(IpcMappings mappings, Mapping mapping) {
            this.mappings = mappings;
            this.mapping = mapping;
        }

        @Override
        public void close() {
            mappings.release(mapping);
        }

        @Override
        long size() {
            return mapping.size;
        }

        @Override
        boolean startCopy(AsyncCopy copy, long offset, long to, long length) {
            copy.start(Direction.ON_DEVICE, mapping.device, to, mapping.address + offset, length);
            return true;
        }
    }

    /** No mapping keeps this memory alive, so its copies are made whole while its close has to wait. */
    private static final class Own extends PeerMemory {
        private final DeviceAllocation allocation;

        Own(DeviceAllocation allocation) {
            this.allocation = allocation;
        }

        @Override
        public void close() {}

        @Override
        long size() {
            return allocation.size();
        }

        @Override
        boolean startCopy(AsyncCopy copy, long offset, long to, long length) {
            long from = allocation.base() + offset;
            synchronized (allocation) {
                if (!allocation.isInUse() || !allocation.exists() || Math.abs(to - from) < length) {
                    return false;
                }
                copy.start(Direction.ON_DEVICE, allocation.device(), to, from, length);
                copy.await();
                return true;
            }
        }
    }
}
