package org.fabric.itest.cuda;

import java.util.Locale;
import org.fabric.api.DeviceRuntime;
import org.fabric.api.DeviceRuntime.CopyStream;
import org.fabric.cuda.CudaRuntime;

/**
 * Measures copies within one device, back to back on one stream: the most that shm could reach between two processes. It
 * takes a size in bytes, and works and prints as {@code fi_bench -t bw} does.
 */
public final class BareCopy {
    private static final int WINDOW = 64;
    private static final long SPELL_NANOS = 500_000_000;

    private BareCopy() {}

    public static void main(String[] arguments) {
        long size = Long.parseLong(arguments[0]);
        DeviceRuntime runtime = new CudaRuntime();
        long from = runtime.allocate(0, size);
        long to = runtime.allocate(0, size);
        try (CopyStream stream = runtime.openStream(0)) {
            spell(stream, to, from, size); // An idle GPU runs at a fraction of its clock.
            System.out.printf(Locale.ROOT, "bare-copy bw %d %.2f MB/s%n", size, spell(stream, to, from, size));
        }
    }

    private static double spell(CopyStream stream, long to, long from, long size) {
        long start = System.nanoTime();
        long copies = 0;
        do {
            for (int i = 0; i < WINDOW; i++) {
                stream.copyOnDevice(to, from, size);
            }
            stream.await();
            copies += WINDOW;
        } while (System.nanoTime() - start < SPELL_NANOS);
        return 1e3 * copies * size / (System.nanoTime() - start);
    }
}
