package org.fabric.util.verbs;

import java.util.EnumSet;
import java.util.Set;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.util.hmem.DeviceDomain;
import org.fabric.util.hmem.DeviceRange;
import org.fabric.util.hmem.DeviceStatistics.Count;
import org.fabric.util.libc.Libc;
import org.fabric.util.libc.Pages;
import org.fabric.util.verbs.Registrar.Keys;

/**
 * Registers device memory with a network device: as a dmabuf, or else by its pointer, which needs a kernel module such as
 * nvidia-peermem. Peers name its bytes by their device addresses in both cases.
 */
final class DeviceRegistrar {
    private final Registrar registrar;
    private final DeviceDomain devices;

    DeviceRegistrar(Registrar registrar, DeviceDomain devices) {
        this.registrar = registrar;
        this.devices = devices;
    }

    /** Throws {@link ErrorCode#NO_MEMORY} where giving up other registrations may help. */
    Keys register(DeviceRange range, long offset, long length, Set<DeviceAccess> access) {
        devices.checkRegistrable(range);
        long address = range.address() + offset;
        FabricException dmabufRefusal;
        try {
            return asDmabuf(range, address, length, access);
        } catch (FabricException e) {
            dmabufRefusal = e;
        }
        try {
            // In the host, a device pointer lies in inaccessible pages. Before Linux 6.2, a registration for reading
            // alone
            // forces its way into those, and would send their zeros. One for writing is refused, as it must be.
            Set<DeviceAccess> writable = EnumSet.of(DeviceAccess.LOCAL_WRITE);
            writable.addAll(access);
            Keys keys = registrar.register(address, length, writable);
            devices.statistics().add(Count.RDMA_POINTERS, 1);
            return keys;
        } catch (FabricException e) {
            FabricException refusal = refusal(length, dmabufRefusal, e);
            // A message that can have no windows is still read in place.
            if (!access.contains(DeviceAccess.WINDOW_BIND)) {
                devices.statistics().refused("a registration", refusal);
            }
            throw refusal;
        }
    }

    /** Counts bytes that the network device has been given to read or fill in place. */
    void count(long bytes) {
        devices.statistics().add(Count.RDMA_BYTES, bytes);
    }

    private Keys asDmabuf(DeviceRange range, long address, long length, Set<DeviceAccess> access) {
        long page = Pages.size();
        long start = address & -page;
        int descriptor = devices.exportDmabuf(range, start, ((address + length + page - 1) & -page) - start);
        try {
            Keys keys = registrar.registerDmabuf(descriptor, address - start, address, length, access);
            devices.statistics().add(Count.RDMA_DMABUFS, 1);
            return keys;
        } finally {
            Libc.close(descriptor);
        }
    }

    private static FabricException refusal(long length, FabricException asDmabuf, FabricException byPointer) {
        boolean full = asDmabuf.code() == ErrorCode.NO_MEMORY || byPointer.code() == ErrorCode.NO_MEMORY;
        return new FabricException(
                full ? ErrorCode.NO_MEMORY : ErrorCode.NOT_SUPPORTED,
                "the network device refuses " + length + " bytes of device memory as a dmabuf (" + asDmabuf.getMessage()
                        + ") and by their pointer ("
                        + (byPointer.code() == ErrorCode.BAD_ADDRESS
                                ? "that needs a kernel module such as nvidia-peermem"
                                : byPointer.getMessage())
                        + ")");
    }
}
