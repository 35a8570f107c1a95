package org.fabric.cuda;

import static org.fabric.cuda.Abi.CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED;

import java.nio.ByteBuffer;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.stream.IntStream;
import org.fabric.api.ErrorCode;

/**
 * The GPUs that this process can see. Their ordinals depend on {@code CUDA_VISIBLE_DEVICES}, so only their UUIDs mean
 * anything to another process.
 */
final class Devices {
    private final Driver driver;
    private final int[] handles;
    private final List<UUID> ids;
    private final AtomicReferenceArray<Context> contexts;

    /** Initializes the driver. That makes no context, which would take hundreds of megabytes of a GPU. */
    Devices(Driver driver) {
        this.driver = driver;
        Slots count = new Slots(1);
        driver.call(DriverCall.INIT, 0);
        driver.call(DriverCall.DEVICE_GET_COUNT, count.address(0));
        if (count.getInt(0) <= 0) {
            throw Driver.failure(ErrorCode.NO_DEVICE, "cuDeviceGetCount finds no device");
        }
        handles = IntStream.range(0, count.getInt(0)).map(this::handleOf).toArray();
        ids = IntStream.of(handles).mapToObj(this::uuidOf).toList();
        contexts = new AtomicReferenceArray<>(handles.length);
    }

    List<UUID> ids() {
        return ids;
    }

    /**
     * Returns a device's primary context, which the CUDA runtime of the application shares. It is never released: the last
     * release destroys it, with all the memory and work that other libraries may have in it without a reference of their
     * own.
     */
    Context context(int device) {
        Context context = contexts.get(checked(device));
        if (context == null) {
            Slots handle = new Slots(1);
            driver.call(DriverCall.PRIMARY_CTX_RETAIN, handle.address(0), handles[device]);
            context = new Context(driver, handle.getLong(0));
            contexts.set(device, context);
        }
        return context;
    }

    boolean supportsDmabuf(int device) {
        Slots value = new Slots(1);
        // A driver that does not know the attribute leaves the value at 0.
        driver.invoke(
                DriverCall.DEVICE_GET_ATTRIBUTE,
                value.address(0),
                CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED,
                handles[checked(device)],
                0,
                0);
        return value.getInt(0) != 0;
    }

    private int checked(int device) {
        if (device < 0 || device >= handles.length) {
            throw Driver.failure(
                    ErrorCode.INVALID_ARGUMENT,
                    "there is no device " + device + "; this process sees " + handles.length + ", numbered from 0");
        }
        return device;
    }

    private int handleOf(int ordinal) {
        Slots handle = new Slots(1);
        driver.call(DriverCall.DEVICE_GET, handle.address(0), ordinal);
        return handle.getInt(0);
    }

    /** The second version of the call tells the partitions of one GPU apart. */
    private UUID uuidOf(int handle) {
        Slots uuid = new Slots(2);
        driver.call(DriverCall.DEVICE_GET_UUID, uuid.address(0), handle);
        ByteBuffer bytes = ByteBuffer.wrap(uuid.toBytes());
        return new UUID(bytes.getLong(0), bytes.getLong(Long.BYTES));
    }
}
