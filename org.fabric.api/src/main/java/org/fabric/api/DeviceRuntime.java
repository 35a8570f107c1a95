package org.fabric.api;

import java.util.List;
import java.util.UUID;
import org.osgi.annotation.versioning.ConsumerType;

/**
 * A vendor's driver for device memory, such as CUDA. Applications do not call it; they ask for {@link Capability#HMEM}
 * and use {@link Buffers#allocateDevice}. Register it as an OSGi service, and in {@code META-INF/services} for a plain
 * class path. Making one must not load the driver.
 *
 * <p>Any thread may call any method, and finds its own state in the driver unchanged afterwards. A device is named by its
 * index in {@link #devices()}. A call that fails throws a {@link FabricException} that names the runtime, the driver's
 * call and its error. Once the runtime has stopped, every call but {@link #name()} fails.
 */
@ConsumerType
public interface DeviceRuntime {
    /** The most bytes in a handle of {@link #exportHandle}. */
    int MAX_HANDLE_SIZE = 64;

    /** Returns the name for messages, such as {@code CUDA}. */
    String name();

    /**
     * Loads the driver if it is not loaded yet, and returns the devices, by ids that are the same in every process.
     *
     * @throws FabricException {@link ErrorCode#NO_DEVICE} if the driver is missing or broken, or has no device
     */
    List<UUID> devices();

    /**
     * Allocates zeroed memory of at least one byte, as an allocation of its own, and returns its address.
     *
     * @throws FabricException {@link ErrorCode#NO_MEMORY} if the device is full
     */
    long allocate(int device, long size);

    /** Frees what {@link #allocate} returned. */
    void free(int device, long address);

    /**
     * Returns the allocation that holds an address.
     *
     * @throws FabricException {@link ErrorCode#INVALID_ARGUMENT} if the address is not in device memory
     */
    default Allocation allocationAt(long address) {
        return allocationAt(address, 1);
    }

    /**
     * Returns the allocation that holds a range, or else its start. Where a library has mapped pieces side by side, the
     * pieces that the range covers count as one allocation, which is {@linkplain Allocation#managed() managed}.
     *
     * @throws FabricException {@link ErrorCode#INVALID_ARGUMENT} if the address is not in device memory
     */
    Allocation allocationAt(long address, long length);

    /** Returns the {@linkplain Allocation#id() id} of the allocation that holds an address, or 0. It allocates nothing. */
    long allocationIdAt(long address);

    /**
     * Makes the application's own blocking copies to an allocation land before they return, so that a transfer which
     * starts afterwards sees their bytes. It does not fail for memory that has no such setting.
     */
    void synchronizeCopies(Allocation allocation);

    /** Locks whole pages of host memory, so that copies between them and any device run in the background. */
    void pin(int device, long hostAddress, long length);

    /** Undoes {@link #pin}. */
    void unpin(int device, long hostAddress);

    /** Opens a stream whose copies wait for no other work on the device. */
    CopyStream openStream(int device);

    /**
     * Returns the handle by which another process of this host can reach the whole of an allocation.
     *
     * @throws FabricException if this kind of memory has none
     */
    byte[] exportHandle(Allocation allocation);

    /** Maps another process's allocation for the use of a device, and returns the address of its first byte. */
    long openHandle(int device, byte[] handle);

    /** Undoes {@link #openHandle}. */
    void closeHandle(int device, long address);

    /**
     * Returns a new dmabuf descriptor, by which a network device can reach a range of whole host pages. The caller
     * closes it.
     *
     * @throws FabricException if the device or the memory does not support that
     */
    int exportDmabuf(int device, long address, long length);

    /**
     * Adds an action to run when the runtime's bundle stops. The runtime still works while its actions run, and holds
     * none of its own locks, so that they can end transfers and free memory.
     */
    void onStop(Runnable action);

    /**
     * One allocation of device memory.
     *
     * @param device the device that holds it
     * @param base the address of its first byte
     * @param size its bytes
     * @param id is not 0, and differs from that of every other allocation which this process ever has, even at the same address
     * @param managed whether the driver moves its pages between host and device, so that only its copies may reach it
     */
    record Allocation(int device, long base, long size, long id, boolean managed) {}

    /** Copies that run in the background, in order. One thread at a time uses it, and it allocates nothing. */
    @ConsumerType
    interface CopyStream extends AutoCloseable {
        /** Starts a copy from host memory, which is all pinned or all not. */
        void copyToDevice(long to, long from, long length);

        /** Starts a copy to host memory, which is all pinned or all not. */
        void copyToHost(long to, long from, long length);

        /** Starts a copy between ranges that do not overlap, in device memory or in opened handles. */
        void copyOnDevice(long to, long from, long length);

        /**
         * Returns whether all copies have landed.
         *
         * @throws FabricException if one has failed; none is running then, and the stream can be used again
         */
        boolean isIdle();

        /** Waits until all copies have landed, and fails as {@link #isIdle()} does. */
        void await();

        /** Frees the stream, which is idle. */
        @Override
        void close();
    }
}
