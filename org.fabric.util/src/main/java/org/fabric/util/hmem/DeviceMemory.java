package org.fabric.util.hmem;

import java.util.Collections;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import java.util.WeakHashMap;
import org.fabric.api.Buffer;
import org.fabric.api.DeviceRuntime;
import org.fabric.api.DeviceRuntime.Allocation;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;

/**
 * All that this process holds of one {@link DeviceRuntime}. Any thread may call it. When the runtime stops, it closes
 * every device buffer and gives everything back, and the domains go on with host memory.
 */
public final class DeviceMemory {
    private static final IdentityHashMap<DeviceRuntime, DeviceMemory> STARTED = new IdentityHashMap<>();

    final DeviceRuntime runtime;
    final AllocationTable allocations = new AllocationTable(this);
    final IpcMappings mappings;
    final BlockingCopier copier;
    final Object atomicsLock = new Object();

    private final int deviceCount;
    private final Set<Buffer> buffers = Collections.newSetFromMap(new WeakHashMap<>());
    private final Set<DeviceDomain> domains = new HashSet<>();
    private boolean stopped;

    private DeviceMemory(DeviceRuntime runtime) {
        this.runtime = runtime;
        deviceCount = runtime.devices().size();
        mappings = new IpcMappings(runtime);
        copier = new BlockingCopier(runtime);
    }

    /** Returns the one instance for a runtime, or throws the reason why its driver does not work. */
    public static DeviceMemory of(DeviceRuntime runtime) {
        synchronized (STARTED) {
            DeviceMemory memory = STARTED.get(runtime);
            if (memory == null) {
                memory = new DeviceMemory(runtime);
                runtime.onStop(memory::stop);
                STARTED.put(runtime, memory);
            }
            return memory;
        }
    }

    public int deviceCount() {
        return deviceCount;
    }

    /** Allocates zeroed memory, which is freed when its range is released. */
    public DeviceRange allocate(int device, long size) {
        if (size < 0) {
            throw FabricException.invalid("cannot allocate %d bytes", size);
        }
        if (device < 0 || device >= deviceCount) {
            throw FabricException.invalid("there is no device %d; %s has %d", device, runtime.name(), deviceCount);
        }
        checkRunning();
        long address = allocateOrWait(device, Math.max(size, 1));
        try {
            return adopt(runtime.allocationAt(address), true, address);
        } catch (FabricException e) {
            runtime.free(device, address);
            throw e;
        }
    }

    /** Checks memory that another library owns. */
    public DeviceRange wrap(long address, long size) {
        checkRunning();
        Allocation allocation = runtime.allocationAt(address, size);
        long room = allocation.size() - (address - allocation.base());
        if (size < 0 || size > room) {
            throw FabricException.invalid(
                    "cannot wrap %d bytes at 0x%x: the device allocation at 0x%x has %d bytes, and so ends after %d of them",
                    size, address, allocation.base(), allocation.size(), room);
        }
        return adopt(allocation, false, address);
    }

    /** Has a buffer closed when the runtime stops. If it has stopped already, closes the buffer and throws. */
    public void closeOnStop(Buffer buffer) {
        synchronized (this) {
            if (!stopped) {
                buffers.add(buffer);
                return;
            }
        }
        buffer.close();
        throw stoppedException();
    }

    synchronized void add(DeviceDomain domain) {
        checkRunning();
        domains.add(domain);
    }

    synchronized void remove(DeviceDomain domain) {
        domains.remove(domain);
    }

    /** Memory that has been closed, and that peers are about to let go of, may be just what is needed. */
    private long allocateOrWait(int device, long size) {
        List<DeviceAllocation> retired = allocations.retired();
        retired.forEach(DeviceAllocation::checkLoans);
        try {
            return runtime.allocate(device, size);
        } catch (FabricException e) {
            if (e.code() != ErrorCode.NO_MEMORY || retired.isEmpty()) {
                throw e;
            }
            retired.forEach(DeviceAllocation::awaitLoans);
            return runtime.allocate(device, size);
        }
    }

    private DeviceRange adopt(Allocation allocation, boolean owned, long address) {
        runtime.synchronizeCopies(allocation);
        return new DeviceRange(allocations.acquire(allocation, address, owned), address);
    }

    private synchronized void checkRunning() {
        if (stopped) {
            throw stoppedException();
        }
    }

    private FabricException stoppedException() {
        return new FabricException(
                ErrorCode.NO_DEVICE,
                runtime.name() + " was stopped; once it is back, open a new fabric to use device memory");
    }

    /** Buffers go first, since closing them ends every copy. */
    private void stop() {
        List<Buffer> open;
        List<DeviceDomain> users;
        synchronized (this) {
            stopped = true;
            open = List.copyOf(buffers);
            users = List.copyOf(domains);
        }
        synchronized (STARTED) {
            STARTED.remove(runtime);
        }
        open.forEach(Buffer::close);
        users.forEach(DeviceDomain::close);
        mappings.close();
        allocations.close();
        copier.close();
    }
}
