package org.fabric.itest.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import org.fabric.util.libc.NativeLibrary;
import org.fabric.util.libc.Pages;

/**
 * Plays another library of the application, which calls the driver itself, on device 0. Its context is current on the
 * thread that opened it, until it is closed.
 */
public final class ForeignLibrary implements AutoCloseable {
    /** The size of what {@link #mapPieces} maps, which is the granularity of every current GPU. */
    public static final int PIECE = 2 << 20;

    static final String SONAME = "libcuda.so.1";
    static final int CAPTURE_GLOBAL = 0;

    private static final int ATTACH_GLOBAL = 1;
    private static final int NON_BLOCKING = 1;
    private static final int PINNED = 1;
    private static final int ON_DEVICE = 1;
    private static final int READ_WRITE = 3;

    private final NativeLibrary driver = NativeLibrary.open(SONAME);
    private final ByteBuffer result = struct();

    public ForeignLibrary() {
        call("cuInit", 0);
        call("cuCtxPushCurrent_v2", get("cuDevicePrimaryCtxRetain", 0));
    }

    /** Returns the calling thread's context, or 0. The driver must be initialized. */
    static long currentContext() {
        ByteBuffer context = struct();
        NativeLibrary.call(NativeLibrary.open(SONAME).find("cuCtxGetCurrent"), Pages.addressOf(context), 0, 0, 0, 0);
        return context.getLong(0);
    }

    public long allocate(long size) {
        return get("cuMemAlloc_v2", size);
    }

    public long allocateManaged(long size) {
        return get("cuMemAllocManaged", size, ATTACH_GLOBAL);
    }

    public void free(long address) {
        call("cuMemFree_v2", address);
    }

    /** Reserves room for some pieces, maps those with the given indexes, and returns the start of the room. */
    public long mapPieces(int room, int... indexes) {
        ByteBuffer properties = struct().putInt(0, PINNED).putInt(8, ON_DEVICE);
        ByteBuffer access = struct().putInt(0, ON_DEVICE).putInt(8, READ_WRITE);
        long start = get("cuMemAddressReserve", (long) room * PIECE, 0, 0, 0);
        for (long index : indexes) {
            long piece = get("cuMemCreate", PIECE, Pages.addressOf(properties), 0);
            call("cuMemMap", start + index * PIECE, PIECE, 0, piece, 0);
            call("cuMemSetAccess", start + index * PIECE, PIECE, Pages.addressOf(access), 1);
            call("cuMemRelease", piece);
        }
        Reference.reachabilityFence(properties);
        Reference.reachabilityFence(access);
        return start;
    }

    /** Makes the blocking copy of {@code cudaMemcpy}, which may return before the bytes have landed. */
    public void upload(long address, byte[] bytes) {
        ByteBuffer pageable = ByteBuffer.allocateDirect(bytes.length).put(0, bytes);
        call("cuMemcpy", address, Pages.addressOf(pageable), bytes.length);
        pageable.put(0, new byte[bytes.length]);
    }

    /** Allocates from the device's pool, as {@code cudaMallocAsync} does. */
    long allocatePooled(long size) {
        long address = get("cuMemAllocAsync", size, 0);
        call("cuStreamSynchronize", 0);
        return address;
    }

    long openStream() {
        return get("cuStreamCreateWithPriority", NON_BLOCKING, 0);
    }

    /** Runs an action while a graph is being captured, and fails if that spoils the graph. */
    void whileCapturing(Runnable action) {
        long stream = openStream();
        call("cuStreamBeginCapture_v2", stream, CAPTURE_GLOBAL);
        try {
            action.run();
        } finally {
            call("cuStreamEndCapture", stream, Pages.addressOf(result));
            call("cuStreamDestroy_v2", stream);
        }
    }

    /** Returns the calling thread's capture mode, and makes it the default one. */
    int resetCaptureMode() {
        call("cuThreadExchangeStreamCaptureMode", Pages.addressOf(result.putInt(0, CAPTURE_GLOBAL)));
        return result.getInt(0);
    }

    @Override
    public void close() {
        call("cuCtxPopCurrent_v2", 0);
    }

    /** Calls a function whose first parameter points to its result. */
    long get(String function, long... arguments) {
        long[] all = new long[1 + arguments.length];
        all[0] = Pages.addressOf(result);
        System.arraycopy(arguments, 0, all, 1, arguments.length);
        call(function, all);
        return result.getLong(0);
    }

    void call(String function, long... arguments) {
        long[] all = Arrays.copyOf(arguments, 5);
        assertThat((int) NativeLibrary.call(driver.find(function), all[0], all[1], all[2], all[3], all[4]))
                .as(function)
                .isZero();
    }

    private static ByteBuffer struct() {
        return ByteBuffer.allocateDirect(64).order(ByteOrder.nativeOrder());
    }
}
