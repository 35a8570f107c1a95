package org.fabric.shell.pair;

import java.lang.management.CompilationMXBean;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Watches the JIT compilers of this JVM. */
public final class Compilers {
    /** Linux counts CPU time in ticks of 10 ms. */
    private static final long PAUSE_MILLIS = 25;

    /** Less than this is the odd cold method, which has no bearing on the result. */
    private static final long NOTABLE_MILLIS = 5;

    private final @Nullable CompilationMXBean bean = ManagementFactory.getCompilationMXBean();
    private long millisSeen;

    /**
     * Leaves them the CPU until they have nothing to do, or for the limit. Their own clock moves only when a method is done, so idleness
     * is judged by that of the process.
     *
     * @return whether they have done notable work since the last call, or are still at work
     */
    public boolean catchUp(Runnable progress, Duration limit) throws InterruptedException {
        Duration before;
        long start = System.nanoTime();
        boolean idle;
        do {
            before = cpuTime();
            progress.run();
            Thread.sleep(PAUSE_MILLIS);
            idle = cpuTime().equals(before);
        } while (!idle && System.nanoTime() - start < limit.toNanos());
        long previous = millisSeen;
        millisSeen = bean != null && bean.isCompilationTimeMonitoringSupported() ? bean.getTotalCompilationTime() : 0;
        return !idle || millisSeen - previous >= NOTABLE_MILLIS;
    }

    private static Duration cpuTime() {
        return ProcessHandle.current().info().totalCpuDuration().orElse(Duration.ZERO);
    }
}
