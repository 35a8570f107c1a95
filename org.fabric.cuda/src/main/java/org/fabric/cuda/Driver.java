package org.fabric.cuda;

import static org.fabric.cuda.Abi.CUDA_ERROR_NOT_SUPPORTED;
import static org.fabric.cuda.Abi.CUDA_ERROR_OUT_OF_MEMORY;
import static org.fabric.cuda.Abi.CUDA_ERROR_STUB_LIBRARY;
import static org.fabric.cuda.Abi.CUDA_SUCCESS;

import java.util.Arrays;
import java.util.concurrent.atomic.AtomicIntegerArray;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.util.libc.NativeLibrary;

/** The loaded library: calls its functions, and turns their results into exceptions. */
@SuppressWarnings("EnumOrdinal") // The table of addresses is on the data path.
final class Driver {
    static final String NAME = "CUDA";

    private static final String SONAME = "libcuda.so.1";
    private static final int MAX_ARGUMENTS = 5;
    private static final int MODE_SLOTS = 16;

    private final long[] addresses = new long[DriverCall.values().length];
    private final Slots modes = new Slots(MODE_SLOTS);
    private final AtomicIntegerArray modesInUse = new AtomicIntegerArray(MODE_SLOTS);

    /** Loads the library, without initializing it. */
    Driver() {
        NativeLibrary library;
        try {
            library = NativeLibrary.open(SONAME);
        } catch (FabricException e) {
            throw failure(ErrorCode.NO_DEVICE, "cannot load NVIDIA's driver: " + e.getMessage());
        }
        for (DriverCall function : DriverCall.values()) {
            addresses[function.ordinal()] = library.find(function.symbol);
            if (address(function) == 0 && !function.isRecent()) {
                throw failure(
                        ErrorCode.NO_DEVICE,
                        SONAME + " has no " + function.symbol + "; the driver must be of CUDA 11.4 or later");
            }
        }
    }

    static FabricException failure(ErrorCode code, String what) {
        return new FabricException(code, NAME + ": " + what);
    }

    /** Returns a function's arguments, padded for {@link #invoke}. */
    static long[] padded(DriverCall function, long... arguments) {
        if (arguments.length != function.parameterCount) {
            throw new IllegalArgumentException(arguments.length + " arguments for " + function.prototype);
        }
        return Arrays.copyOf(arguments, MAX_ARGUMENTS);
    }

    long address(DriverCall function) {
        return addresses[function.ordinal()];
    }

    /** Calls a function that needs no context, and throws if it fails. */
    void call(DriverCall function, long... arguments) {
        long[] all = padded(function, arguments);
        check(function, invoke(function, all[0], all[1], all[2], all[3], all[4]));
    }

    /** Calls a function and returns its result. It allocates nothing. */
    int invoke(DriverCall function, long first, long second, long third, long fourth, long fifth) {
        long address = address(function);
        return address == 0
                ? CUDA_ERROR_NOT_SUPPORTED
                : (int) NativeLibrary.call(address, first, second, third, fourth, fifth);
    }

    /**
     * Sets the calling thread's capture mode, and returns the one before. It borrows any free slot for that, since waiting
     * for a lock could move a virtual thread to another carrier.
     */
    int exchangeCaptureMode(int mode) {
        int slot = 0;
        while (modesInUse.getAndSet(slot, 1) != 0) {
            slot = (slot + 1) % MODE_SLOTS;
        }
        try {
            modes.set(slot, mode);
            invoke(DriverCall.EXCHANGE_CAPTURE_MODE, modes.address(slot), 0, 0, 0, 0);
            return modes.getInt(slot);
        } finally {
            modesInUse.set(slot, 0);
        }
    }

    void check(DriverCall function, int result) {
        if (result == CUDA_SUCCESS) {
            return;
        }
        ErrorCode code = switch (result) {
            case CUDA_ERROR_OUT_OF_MEMORY -> ErrorCode.NO_MEMORY;
            case CUDA_ERROR_NOT_SUPPORTED -> ErrorCode.NOT_SUPPORTED;
            default -> ErrorCode.IO_ERROR;
        };
        throw failure(code, function.symbol.replace("_v2", "") + " failed: " + describe(result));
    }

    private String describe(int result) {
        // The stub cannot name even its own error.
        if (result == CUDA_ERROR_STUB_LIBRARY) {
            return "CUDA_ERROR_STUB_LIBRARY (" + result + "); the " + SONAME
                    + " that was found is the toolkit's stub, so take its directory off the library path";
        }
        Slots name = new Slots(1);
        invoke(DriverCall.GET_ERROR_NAME, result, name.address(0), 0, 0, 0);
        return name.getLong(0) == 0 ? "error " + result : NativeLibrary.string(name.getLong(0)) + " (" + result + ")";
    }
}
