package org.fabric.util.memory;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import org.fabric.api.Buffer;
import org.fabric.api.Buffers;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.SharedMemory;
import org.fabric.util.hmem.DeviceMemory;
import org.fabric.util.libc.NativeAccess;
import org.fabric.util.libc.NativeFile;
import org.fabric.util.progress.Internal;
import org.jspecify.annotations.Nullable;

/**
 * Makes buffers. They hold no class of a provider, so keeping one does not keep a bundle loaded.
 */
@Internal
public final class HostBuffers implements Buffers {
    /** For the library's own memory, which has bounds of its own. */
    public static final Buffers INSTANCE = new HostBuffers(Long.MAX_VALUE, null);

    private final long limit;
    private final @Nullable DeviceMemory devices;

    /** Takes the bytes that the process may have allocated, or 0 for the JVM's limit on direct memory. */
    public HostBuffers(long limit, @Nullable DeviceMemory devices) {
        this.devices = devices;
        this.limit = limit;
    }

    /** Returns the bytes in this process's allocated buffers that are neither closed nor collected. */
    public static long allocatedBytes() {
        return Allocations.bytes();
    }

    /**
     * Links the C library, starts the thread that frees dropped buffers, and reads their limit. None of these survives a lack of descriptors or
     * memory well, so a provider calls this before it makes an offer.
     */
    public static void prepare() {
        NativeAccess.require();
        Mapping.cleaner();
        Allocations.directMemoryLimit();
    }

    @Override
    public Buffer allocate(long size) {
        if (size < 0) {
            throw FabricException.invalid("cannot allocate %d bytes", size);
        }
        return size == 0 ? empty() : Mapping.allocate(size, limit);
    }

    @Override
    public Buffer wrap(byte[] bytes) {
        return bytes.length < HostBuffer.WINDOW ? new HostBuffer(bytes) : wrap(ByteBuffer.wrap(bytes));
    }

    @Override
    public Buffer wrap(ByteBuffer bytes) {
        ByteBuffer range = bytes.slice();
        return new HostBuffer(
                range.capacity(),
                (offset, length) -> range.slice((int) offset, length).order(ByteOrder.LITTLE_ENDIAN),
                null,
                Backing.of(range),
                () -> {});
    }

    @Override
    public Buffer map(Path path, long offset, long size) {
        return map(NativeFile.open(path), offset, size, false);
    }

    @Override
    public Buffer mapReadOnly(Path path, long offset, long size) {
        return map(NativeFile.openReadOnly(path), offset, size, true);
    }

    private Buffer map(NativeFile file, long offset, long size, boolean readOnly) {
        try {
            long fileSize = file.size();
            if ((offset | size) < 0 || size > fileSize - offset) {
                throw FabricException.invalid(
                        "cannot map %d bytes at offset %d of %s, which has %d", size, offset, file, fileSize);
            }
            if (size > 0) {
                return Mapping.map(file, offset, size, readOnly);
            }
        } catch (RuntimeException e) {
            file.close();
            throw e;
        }
        file.close();
        return readOnly ? wrap(ByteBuffer.allocateDirect(0).asReadOnlyBuffer()) : empty();
    }

    @Override
    public int deviceCount() {
        return devices == null ? 0 : devices.deviceCount();
    }

    @Override
    public Buffer allocateDevice(int device, long size) {
        return new DeviceBuffer(devices(), devices().allocate(device, size), size);
    }

    @Override
    public Buffer wrapDevice(long address, long size) {
        return new DeviceBuffer(devices(), devices().wrap(address, size), size);
    }

    @Override
    public SharedMemory allocateShared(int size) {
        return HostSharedMemory.allocate(size);
    }

    @Override
    public SharedMemory attach(String name) {
        return HostSharedMemory.attach(name);
    }

    private DeviceMemory devices() {
        if (devices == null) {
            throw new FabricException(
                    ErrorCode.NOT_SUPPORTED, "device memory needs a domain with FI_HMEM; ask for it in the hints");
        }
        return devices;
    }

    private Buffer empty() {
        return wrap(ByteBuffer.allocateDirect(0));
    }
}
