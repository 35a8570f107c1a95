package org.fabric.cuda;

import static org.fabric.cuda.Abi.CUDA_SUCCESS;
import static org.fabric.cuda.Abi.CU_STREAM_CAPTURE_MODE_RELAXED;

import org.fabric.util.libc.NativeLibrary;

/**
 * Makes calls in one CUDA context. The current context belongs to the operating system's thread, and any thread may make
 * progress, so each call pushes the context and pops it again. Nothing between the two blocks in Java, so a virtual
 * thread stays on its carrier.
 *
 * <p>While any thread captures a CUDA graph, the driver refuses to wait for a stream or to allocate, and spoils that graph,
 * unless the calling thread's capture mode is relaxed. So each call relaxes it, and restores that too.
 */
final class Context {
    private final Driver driver;
    private final long handle;

    Context(Driver driver, long handle) {
        this.driver = driver;
        this.handle = handle;
    }

    /** Calls a function, and throws if it fails. */
    void call(DriverCall function, long... arguments) {
        check(function, attempt(function, arguments));
    }

    /** Calls a function, and returns its result. */
    int attempt(DriverCall function, long... arguments) {
        long[] all = Driver.padded(function, arguments);
        return invoke(function, all[0], all[1], all[2], all[3], all[4]);
    }

    /** As {@link #attempt}, but allocates nothing. */
    int invoke(DriverCall function, long first, long second, long third, long fourth, long fifth) {
        int result = push();
        if (result == CUDA_SUCCESS) {
            int mode = driver.exchangeCaptureMode(CU_STREAM_CAPTURE_MODE_RELAXED);
            result = driver.invoke(function, first, second, third, fourth, fifth);
            driver.exchangeCaptureMode(mode);
            pop();
        }
        return result;
    }

    /** Calls the one function that takes a structure by value, which any capture mode allows. */
    void call(DriverCall function, long pointer, byte[] struct, int flags) {
        NativeLibrary.StructCall call = new NativeLibrary.StructCall(pointer, struct, flags);
        int result = push();
        if (result == CUDA_SUCCESS) {
            result = call.invoke(driver.address(function));
            pop();
        }
        check(function, result);
    }

    void check(DriverCall function, int result) {
        driver.check(function, result);
    }

    private int push() {
        return driver.invoke(DriverCall.CTX_PUSH_CURRENT, handle, 0, 0, 0, 0);
    }

    /** It fails only once the driver has shut down, and the caller must still learn what its own call did. */
    private void pop() {
        driver.invoke(DriverCall.CTX_POP_CURRENT, 0, 0, 0, 0, 0);
    }
}
