package org.fabric.util.hmem;

import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import org.fabric.api.DeviceRuntime;
import org.fabric.api.DeviceRuntime.Allocation;
import org.fabric.api.FabricException;
import org.fabric.util.hmem.DeviceStatistics.Count;
import org.slf4j.LoggerFactory;

/**
 * The handles of other processes that this one has open. A process may open a handle only once, so its endpoints share
 * them. They are found by all their bytes, which differ for memory that was freed and allocated again at one address.
 */
final class IpcMappings {
    private final DeviceRuntime runtime;
    private final Map<ByteBuffer, Mapping> byHandle = new HashMap<>();

    /** An open handle. */
    static final class Mapping {
        final int device;
        final long address;
        long size;

        private final ByteBuffer handle;
        private int users;

        private Mapping(ByteBuffer handle, int device, long address) {
            this.handle = handle;
            this.device = device;
            this.address = address;
        }
    }

    IpcMappings(DeviceRuntime runtime) {
        this.runtime = runtime;
    }

    synchronized Mapping acquire(byte[] handle, int device, DeviceStatistics statistics) {
        Mapping mapping = byHandle.get(ByteBuffer.wrap(handle));
        if (mapping == null) {
            mapping = open(handle, device);
            byHandle.put(mapping.handle, mapping);
            statistics.add(Count.IPC_OPENS, 1);
        }
        mapping.users++;
        return mapping;
    }

    synchronized void release(Mapping mapping) {
        if (--mapping.users == 0 && byHandle.remove(mapping.handle, mapping)) {
            unmap(mapping);
        }
    }

    synchronized void close() {
        byHandle.values().forEach(this::unmap);
        byHandle.clear();
    }

    /** The size comes from the driver, since a peer's word for it could send a copy into other memory. */
    private Mapping open(byte[] handle, int device) {
        Mapping mapping = new Mapping(ByteBuffer.wrap(handle), device, runtime.openHandle(device, handle));
        try {
            Allocation opened = runtime.allocationAt(mapping.address);
            mapping.size = opened.base() + opened.size() - mapping.address;
            return mapping;
        } catch (FabricException e) {
            unmap(mapping);
            throw e;
        }
    }

    private void unmap(Mapping mapping) {
        try {
            runtime.closeHandle(mapping.device, mapping.address);
        } catch (FabricException e) {
            LoggerFactory.getLogger(IpcMappings.class).warn("cannot close a peer's handle: {}", e.getMessage());
        }
    }
}
