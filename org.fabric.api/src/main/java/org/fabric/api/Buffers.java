package org.fabric.api;

import java.nio.ByteBuffer;
import java.nio.file.Path;
import org.osgi.annotation.versioning.ProviderType;

/** Makes {@link Buffer}s. Making and closing one costs far more than a small transfer, so keep and reuse them. */
@ProviderType
public interface Buffers {
    /**
     * Allocates zeroed, page-aligned memory off the heap. It is freed when the buffer is closed or becomes unreachable.
     * Large transfers on one host are fastest from such memory, as the receiver can map it. That also makes any first
     * touch of a page commit it, a read too.
     *
     * @throws FabricException {@link ErrorCode#NO_MEMORY} if the system refuses, or the allocated buffers of the process
     *     would exceed {@code FI_BUFFER_LIMIT}, which by default is the JVM's limit on direct memory
     */
    Buffer allocate(long size);

    /** Wraps an array. Heap memory is copied by every transfer, and peers cannot be given access to it. */
    default Buffer wrap(byte[] bytes) {
        return wrap(ByteBuffer.wrap(bytes));
    }

    /**
     * Wraps the bytes between a buffer's position and its limit, neither of which is used or changed afterwards. The
     * owner of direct memory must not free it before the wrapper is closed and the owner's own calls on it have
     * returned.
     */
    Buffer wrap(ByteBuffer bytes);

    /**
     * Maps part of a file, of any size, for reading and writing. Other processes that map it see the same bytes. The
     * buffer holds a descriptor. If the file is truncated, operations on the missing bytes fail; the buffer's own accessors
     * then fault as those of a {@link java.nio.MappedByteBuffer} do.
     *
     * @throws FabricException if the file cannot be opened, or is too short for the range
     */
    Buffer map(Path file, long offset, long size);

    /**
     * Maps part of a file as {@link #map} does, but for reading alone, so the file need not be writable. The buffer can be
     * sent, and registered for peers to read; a device that pins memory needs Linux 6.2 for that.
     */
    default Buffer mapReadOnly(Path file, long offset, long size) {
        throw new FabricException(ErrorCode.NOT_SUPPORTED, "these buffers cannot map " + file + " for reading alone");
    }

    /** Returns the number of devices whose memory can be used, which is 0 unless the domain has {@link Capability#HMEM}. */
    default int deviceCount() {
        return 0;
    }

    /**
     * Allocates zeroed memory on a device, such as a GPU. It is freed when the buffer is closed or becomes unreachable,
     * and works in every domain that has {@link Capability#HMEM}. Close it, since a full device prompts no collection.
     *
     * @param device from 0 to {@link #deviceCount()} - 1, as the driver numbers them
     * @throws FabricException {@link ErrorCode#NOT_SUPPORTED} unless this domain has that capability;
     *     {@link ErrorCode#NO_MEMORY} if the device is full
     */
    default Buffer allocateDevice(int device, long size) {
        throw new FabricException(ErrorCode.NOT_SUPPORTED, "these buffers have no device memory");
    }

    /**
     * Wraps device memory that another library owns, and must not free before the wrapper is closed. Kernels and
     * background copies that use a range must have finished before an operation on it starts.
     *
     * @throws FabricException {@link ErrorCode#NOT_SUPPORTED} unless this domain has {@link Capability#HMEM};
     *     {@link ErrorCode#INVALID_ARGUMENT} if the address is not in device memory, or the range leaves its allocation
     */
    default Buffer wrapDevice(long address, long size) {
        throw new FabricException(ErrorCode.NOT_SUPPORTED, "these buffers have no device memory");
    }

    /**
     * Creates zeroed memory to which other processes can {@link #attach}. It does not count towards
     * {@code FI_BUFFER_LIMIT}, as only the pages in use take memory.
     *
     * @throws FabricException if the system refuses
     */
    default SharedMemory allocateShared(int size) {
        throw new FabricException(ErrorCode.NOT_SUPPORTED, "these buffers cannot be shared");
    }

    /**
     * Maps the memory that has this {@linkplain SharedMemory#name() name}.
     *
     * @throws FabricException {@link ErrorCode#NOT_FOUND} if the name was withdrawn, or if its creator has ended or is
     *     of another user or PID namespace
     */
    default SharedMemory attach(String name) {
        throw new FabricException(ErrorCode.NOT_SUPPORTED, "these buffers cannot be shared");
    }
}
