package org.fabric.cuda;

import static org.fabric.cuda.Abi.CU_POINTER_ATTRIBUTE_BUFFER_ID;
import static org.fabric.cuda.Abi.CU_POINTER_ATTRIBUTE_CONTEXT;
import static org.fabric.cuda.Abi.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL;
import static org.fabric.cuda.Abi.CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE;
import static org.fabric.cuda.Abi.CU_POINTER_ATTRIBUTE_IS_MANAGED;
import static org.fabric.cuda.Abi.CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
import static org.fabric.cuda.Abi.CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE;
import static org.fabric.cuda.Abi.CU_POINTER_ATTRIBUTE_RANGE_SIZE;
import static org.fabric.cuda.Abi.CU_POINTER_ATTRIBUTE_RANGE_START_ADDR;

import org.fabric.api.DeviceRuntime.Allocation;
import org.fabric.api.ErrorCode;

/** Finds out what an address is. None of these calls waits for a device, so one lock serves all threads. */
final class Pointers {
    private final Driver driver;
    private final Devices devices;
    private final PointerQuery brief;
    private final PointerQuery full;
    private final Slots range = new Slots(2);

    Pointers(Driver driver, Devices devices) {
        this.driver = driver;
        this.devices = devices;
        brief = new PointerQuery(
                driver,
                CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                CU_POINTER_ATTRIBUTE_IS_MANAGED,
                CU_POINTER_ATTRIBUTE_BUFFER_ID);
        full = new PointerQuery(
                driver,
                CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                CU_POINTER_ATTRIBUTE_IS_MANAGED,
                CU_POINTER_ATTRIBUTE_BUFFER_ID,
                CU_POINTER_ATTRIBUTE_CONTEXT,
                CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE,
                CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE,
                CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                CU_POINTER_ATTRIBUTE_RANGE_SIZE);
    }

    synchronized long idAt(long address) {
        return brief.findsDeviceMemory(address) ? brief.get(CU_POINTER_ATTRIBUTE_BUFFER_ID) : 0;
    }

    /** Returns the context that owns an address. Mapped and pooled memory has none, and works in its device's. */
    synchronized Context ownerOf(long address) {
        if (!full.findsDeviceMemory(address)) {
            throw Driver.failure(
                    ErrorCode.INVALID_ARGUMENT,
                    "the address 0x" + Long.toHexString(address) + " is not in device memory");
        }
        long owner = full.get(CU_POINTER_ATTRIBUTE_CONTEXT);
        return owner == 0 ? devices.context(lastDevice()) : new Context(driver, owner);
    }

    synchronized Allocation allocationAt(long address, long length) {
        Context owner = ownerOf(address);
        int device = lastDevice();
        long id = full.get(CU_POINTER_ATTRIBUTE_BUFFER_ID);
        long outerBase = full.get(CU_POINTER_ATTRIBUTE_RANGE_START_ADDR);
        long outerSize = full.get(CU_POINTER_ATTRIBUTE_RANGE_SIZE);
        if (full.get(CU_POINTER_ATTRIBUTE_IS_MANAGED) != 0) {
            // Not every driver answers cuMemGetAddressRange for managed memory.
            return new Allocation(device, outerBase, outerSize, id, true);
        }
        boolean mayBeMapped = full.get(CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE) == 0
                && full.get(CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE) == 0;
        findRange(owner, address);
        Allocation piece = new Allocation(device, range.getLong(0), range.getLong(1), id, false);
        return mayBeMapped ? extend(owner, piece, address + Math.min(length, outerBase + outerSize - address)) : piece;
    }

    /**
     * With {@code cuMemMap}, a library maps pieces side by side into a range that it has reserved, and lays its arrays
     * across them. The driver reports each piece as an allocation, so this joins those up to an address. Their owner may
     * replace any piece while the id of another stays the same, so only copies may reach several, as with managed memory.
     */
    private Allocation extend(Context owner, Allocation piece, long wantedEnd) {
        long end = piece.base() + piece.size();
        while (end < wantedEnd && isOn(piece.device(), end)) {
            findRange(owner, end);
            end = range.getLong(0) + range.getLong(1);
        }
        long size = end - piece.base();
        return new Allocation(piece.device(), piece.base(), size, piece.id(), size > piece.size());
    }

    private boolean isOn(int device, long address) {
        return full.findsDeviceMemory(address) && lastDevice() == device;
    }

    private int lastDevice() {
        return (int) full.get(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL);
    }

    private void findRange(Context owner, long address) {
        owner.call(DriverCall.MEM_GET_ADDRESS_RANGE, range.address(0), range.address(1), address);
    }
}
