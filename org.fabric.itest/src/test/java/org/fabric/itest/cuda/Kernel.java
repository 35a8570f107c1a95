package org.fabric.itest.cuda;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.fabric.util.libc.NativeLibrary;
import org.fabric.util.libc.Pages;

/**
 * A kernel of the application, on a real GPU. Its blocks fill the device in wave after wave of 100 µs, and once it is
 * closed, those that are left do nothing. So it is busy for as long as a test needs, and ends by itself in seconds.
 */
final class Kernel implements AutoCloseable {
    private static final int BLOCKS = 20_000_000;
    private static final int THREADS = 1024;
    private static final int NOT_READY = 600;
    private static final String PTX = """
            .version 7.0
            .target sm_52
            .address_size 64
            .visible .global .u32 stopped;
            .visible .entry work() {
                .reg .u32 %stopped;
                .reg .u64 %now, %end;
                .reg .pred %p;
                ld.volatile.global.u32 %stopped, [stopped];
                setp.ne.u32 %p, %stopped, 0;
                @%p ret;
                mov.u64 %end, %globaltimer;
                add.u64 %end, %end, 100000;
            again:
                mov.u64 %now, %globaltimer;
                setp.lt.u64 %p, %now, %end;
                @%p bra again;
            }
            """;

    private final ForeignLibrary library;
    private final long stream;
    private final long module;

    Kernel(ForeignLibrary library) {
        this.library = library;
        stream = library.openStream();
        ByteBuffer source = text(PTX);
        ByteBuffer name = text("work");
        module = library.get("cuModuleLoadData", Pages.addressOf(source));
        long function = library.get("cuModuleGetFunction", module, Pages.addressOf(name));
        // This form of the call takes its shape in a CUlaunchConfig, and so has few enough parameters.
        ByteBuffer launch = ByteBuffer.allocateDirect(64).order(ByteOrder.nativeOrder());
        launch.asIntBuffer().put(new int[] {BLOCKS, 1, 1, THREADS, 1, 1});
        library.call("cuLaunchKernelEx", Pages.addressOf(launch.putLong(32, stream)), function);
        Reference.reachabilityFence(source);
        Reference.reachabilityFence(name);
        Reference.reachabilityFence(launch);
    }

    void assertIsRunning() {
        long query = NativeLibrary.open(ForeignLibrary.SONAME).find("cuStreamQuery");
        assertThat((int) NativeLibrary.call(query, stream, 0, 0, 0, 0))
                .as("the state of the kernel's stream")
                .isEqualTo(NOT_READY);
    }

    @Override
    public void close() {
        ByteBuffer name = text("stopped");
        long stopped = library.get("cuModuleGetGlobal_v2", 0, module, Pages.addressOf(name));
        Reference.reachabilityFence(name);
        library.upload(stopped, new byte[] {1});
        library.call("cuStreamSynchronize", stream);
        library.call("cuStreamDestroy_v2", stream);
        library.call("cuModuleUnload", module);
    }

    private static ByteBuffer text(String text) {
        return ByteBuffer.allocateDirect(text.length() + 1).put(0, text.getBytes(US_ASCII));
    }
}
