package org.fabric.cuda;

import static org.fabric.cuda.Abi.CUDA_ERROR_NOT_READY;
import static org.fabric.cuda.Abi.CUDA_SUCCESS;
import static org.fabric.cuda.Abi.CU_STREAM_NON_BLOCKING;

import org.fabric.api.DeviceRuntime.CopyStream;
import org.fabric.api.ErrorCode;

/**
 * A stream that does not take turns with the default one, where a kernel of the application may be waiting for the very
 * message that this copies. Each copy names its direction, since the driver would take a freed device pointer for host
 * memory, and crash on it.
 */
final class CudaStream implements CopyStream {
    /**
     * A copy on the device is itself a kernel. At the usual priority it waits until every block of the running kernel has
     * started, and at the highest only until one has ended. The driver clamps this to the highest that it has.
     */
    private static final int PRIORITY = -1000;

    private final Context context;
    private final Runnable requireRunning;
    private long handle;

    CudaStream(Context context, Runnable requireRunning) {
        this.context = context;
        this.requireRunning = requireRunning;
        Slots created = new Slots(1);
        context.call(DriverCall.STREAM_CREATE, created.address(0), CU_STREAM_NON_BLOCKING, PRIORITY);
        handle = created.getLong(0);
    }

    @Override
    public void copyToDevice(long to, long from, long length) {
        start(DriverCall.COPY_TO_DEVICE, to, from, length);
    }

    @Override
    public void copyToHost(long to, long from, long length) {
        start(DriverCall.COPY_TO_HOST, to, from, length);
    }

    @Override
    public void copyOnDevice(long to, long from, long length) {
        start(DriverCall.COPY_ON_DEVICE, to, from, length);
    }

    void zero(long address, long length) {
        start(DriverCall.MEMSET, address, 0, length);
    }

    @Override
    public boolean isIdle() {
        int result = invoke(DriverCall.STREAM_QUERY);
        if (result == CUDA_ERROR_NOT_READY) {
            return false;
        }
        finish(DriverCall.STREAM_QUERY, result);
        return true;
    }

    @Override
    public void await() {
        finish(DriverCall.STREAM_SYNCHRONIZE, invoke(DriverCall.STREAM_SYNCHRONIZE));
    }

    @Override
    public void close() {
        if (handle != 0) {
            int result = invoke(DriverCall.STREAM_DESTROY);
            handle = 0;
            context.check(DriverCall.STREAM_DESTROY, result);
        }
    }

    private void start(DriverCall function, long to, long source, long length) {
        if (length < 0) {
            throw Driver.failure(ErrorCode.INVALID_ARGUMENT, "a copy cannot have " + length + " bytes");
        }
        context.check(function, context.invoke(function, to, source, length, openHandle(), 0));
    }

    /** After an error, the caller will reuse the memory, so no copy may still be running. */
    private void finish(DriverCall function, int result) {
        if (result != CUDA_SUCCESS) {
            invoke(DriverCall.STREAM_SYNCHRONIZE);
            context.check(function, result);
        }
    }

    private int invoke(DriverCall function) {
        return context.invoke(function, openHandle(), 0, 0, 0, 0);
    }

    private long openHandle() {
        requireRunning.run();
        if (handle == 0) {
            throw Driver.failure(ErrorCode.BAD_STATE, "the stream is closed");
        }
        return handle;
    }
}
