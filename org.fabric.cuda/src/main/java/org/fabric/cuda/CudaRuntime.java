package org.fabric.cuda;

import static org.fabric.cuda.Abi.CUDA_ERROR_INVALID_VALUE;
import static org.fabric.cuda.Abi.CUDA_ERROR_NOT_SUPPORTED;
import static org.fabric.cuda.Abi.CUDA_SUCCESS;

import aQute.bnd.annotation.Resolution;
import aQute.bnd.annotation.spi.ServiceProvider;
import java.lang.ref.Reference;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import java.util.ServiceLoader;
import java.util.UUID;
import org.fabric.api.DeviceRuntime;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.jspecify.annotations.Nullable;
import org.osgi.service.component.annotations.Component;
import org.osgi.service.component.annotations.Deactivate;
import org.slf4j.LoggerFactory;

/** Device memory on NVIDIA GPUs. The driver is loaded by the first call that needs it. */
@Component(service = DeviceRuntime.class, immediate = true)
@ServiceProvider(value = DeviceRuntime.class, resolution = Resolution.OPTIONAL)
public final class CudaRuntime implements DeviceRuntime {
    private static final long DEFAULT_STREAM = 0;

    private final Queue<Runnable> stopActions = new ArrayDeque<>();
    private volatile @Nullable Loaded loaded;
    private volatile boolean stopped;

    private record Loaded(Devices devices, Pointers pointers) {}

    /** For Declarative Services and {@link ServiceLoader}. */
    public CudaRuntime() {}

    @Override
    public String name() {
        return Driver.NAME;
    }

    @Override
    public List<UUID> devices() {
        return loaded().devices.ids();
    }

    @Override
    public long allocate(int device, long size) {
        if (size <= 0) {
            throw Driver.failure(ErrorCode.INVALID_ARGUMENT, "an allocation cannot have " + size + " bytes");
        }
        Context context = context(device);
        Slots allocated = new Slots(1);
        context.call(DriverCall.MEM_ALLOC, allocated.address(0), size);
        long address = allocated.getLong(0);
        try (CudaStream stream = new CudaStream(context, this::requireRunning)) {
            stream.zero(address, size);
            stream.await();
        } catch (FabricException e) {
            context.attempt(DriverCall.MEM_FREE, address);
            throw e;
        }
        return address;
    }

    @Override
    public void free(int device, long address) {
        context(device).call(DriverCall.MEM_FREE, address);
    }

    @Override
    public Allocation allocationAt(long address, long length) {
        return loaded().pointers.allocationAt(address, length);
    }

    @Override
    public long allocationIdAt(long address) {
        return loaded().pointers.idAt(address);
    }

    @Override
    public void synchronizeCopies(Allocation allocation) {
        Context owner = ownerOf(allocation.base());
        Slots on = new Slots(1);
        on.set(0, 1);
        int result;
        try {
            result = owner.attempt(
                    DriverCall.POINTER_SET_ATTRIBUTE,
                    on.address(0),
                    Abi.CU_POINTER_ATTRIBUTE_SYNC_MEMOPS,
                    allocation.base());
        } finally {
            Reference.reachabilityFence(on);
        }
        if (isRefusal(result)) {
            synchronizeAllCopies(owner);
        } else {
            owner.check(DriverCall.POINTER_SET_ATTRIBUTE, result);
        }
    }

    @Override
    public void pin(int device, long hostAddress, long length) {
        context(device).call(DriverCall.MEM_HOST_REGISTER, hostAddress, length, Abi.CU_MEMHOSTREGISTER_PORTABLE);
    }

    @Override
    public void unpin(int device, long hostAddress) {
        context(device).call(DriverCall.MEM_HOST_UNREGISTER, hostAddress);
    }

    @Override
    public CopyStream openStream(int device) {
        return new CudaStream(context(device), this::requireRunning);
    }

    @Override
    public byte[] exportHandle(Allocation allocation) {
        Slots handle = new Slots(Abi.CU_IPC_HANDLE_SIZE / Long.BYTES);
        ownerOf(allocation.base()).call(DriverCall.IPC_GET_MEM_HANDLE, handle.address(0), allocation.base());
        return handle.toBytes();
    }

    @Override
    public long openHandle(int device, byte[] handle) {
        if (handle.length != Abi.CU_IPC_HANDLE_SIZE) {
            throw Driver.failure(
                    ErrorCode.INVALID_ARGUMENT,
                    "an IPC handle has " + Abi.CU_IPC_HANDLE_SIZE + " bytes, not " + handle.length);
        }
        Slots opened = new Slots(1);
        context(device)
                .call(
                        DriverCall.IPC_OPEN_MEM_HANDLE,
                        opened.address(0),
                        handle,
                        Abi.CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
        return opened.getLong(0);
    }

    @Override
    public void closeHandle(int device, long address) {
        context(device).call(DriverCall.IPC_CLOSE_MEM_HANDLE, address);
    }

    @Override
    public int exportDmabuf(int device, long address, long length) {
        if (!loaded().devices.supportsDmabuf(device)) {
            throw Driver.failure(
                    ErrorCode.NOT_SUPPORTED,
                    "device " + device + " does not support dmabuf, which needs NVIDIA's open kernel module");
        }
        Context context = context(device);
        DriverCall export = DriverCall.MEM_GET_HANDLE_FOR_RANGE;
        int type = Abi.CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD;
        Slots descriptor = new Slots(1);
        // Where a GPU also has a path through the processor, the one through PCIe is the network device's direct one.
        int result = context.attempt(
                export, descriptor.address(0), address, length, type, Abi.CU_MEM_RANGE_FLAG_DMA_BUF_MAPPING_TYPE_PCIE);
        if (isRefusal(result)) {
            result = context.attempt(export, descriptor.address(0), address, length, type, 0);
        }
        context.check(export, result);
        return descriptor.getInt(0);
    }

    @Override
    public void onStop(Runnable action) {
        synchronized (stopActions) {
            requireRunning();
            stopActions.add(action);
        }
    }

    @Deactivate
    void deactivate() {
        for (Runnable action = nextStopAction(); action != null; action = nextStopAction()) {
            try {
                action.run();
            } catch (RuntimeException e) {
                LoggerFactory.getLogger(CudaRuntime.class).warn("Not all device memory could be released", e);
            }
        }
    }

    /** Returns an action, or stops the runtime if there is none left. */
    private @Nullable Runnable nextStopAction() {
        synchronized (stopActions) {
            stopped = stopActions.isEmpty();
            return stopActions.poll();
        }
    }

    /** Memory from {@code cuMemCreate} has no setting of its own, so its whole context gets one, as in UCX. */
    private static void synchronizeAllCopies(Context context) {
        Slots flags = new Slots(1);
        context.call(DriverCall.CTX_GET_FLAGS, flags.address(0));
        // The driver reports one flag that its manual does not let a caller set.
        int before = flags.getInt(0) & ~Abi.CU_CTX_MAP_HOST;
        if ((before & Abi.CU_CTX_SYNC_MEMOPS) == 0
                && context.attempt(DriverCall.CTX_SET_FLAGS, before | Abi.CU_CTX_SYNC_MEMOPS) == CUDA_SUCCESS) {
            // Unlike the pointer's setting, this one does not wait for the copies that have already returned.
            context.call(DriverCall.STREAM_SYNCHRONIZE, DEFAULT_STREAM);
        }
    }

    /** Drivers differ in which of the two they give for a feature that they or the memory lack. */
    private static boolean isRefusal(int result) {
        return result == CUDA_ERROR_NOT_SUPPORTED || result == CUDA_ERROR_INVALID_VALUE;
    }

    private Context context(int device) {
        return loaded().devices.context(device);
    }

    private Context ownerOf(long address) {
        return loaded().pointers.ownerOf(address);
    }

    private Loaded loaded() {
        requireRunning();
        Loaded known = loaded;
        return known == null ? load() : known;
    }

    private synchronized Loaded load() {
        Loaded known = loaded;
        if (known == null) {
            try {
                Driver driver = new Driver();
                Devices devices = new Devices(driver);
                known = new Loaded(devices, new Pointers(driver, devices));
            } catch (FabricException e) {
                throw new FabricException(ErrorCode.NO_DEVICE, e.getMessage());
            }
            loaded = known;
        }
        return known;
    }

    private void requireRunning() {
        if (stopped) {
            throw Driver.failure(ErrorCode.NO_DEVICE, "its bundle has stopped");
        }
    }
}
