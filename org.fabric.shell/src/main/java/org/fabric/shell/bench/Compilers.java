package org.fabric.shell.bench;

import java.lang.management.CompilationMXBean;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Watches the JIT compilers of this JVM. */
final class Compilers {
    /** Linux counts CPU time in ticks of 10 ms. */
    private static final long PAUSE_MILLIS = 25;

    private static final int MAX_PAUSES = 80;

    /** Less than this is the odd cold method, which has no bearing on the result. */
    private static final long NOTABLE_MILLIS = 5;

    private final @Nullable CompilationMXBean bean = ManagementFactory.getCompilationMXBean();
    private long millisSeen;

    /**
     * Leaves them the CPU until they have nothing to do. Their own clock moves only when a method is done, so idleness
     * is judged by that of the process.
     *
     * @return whether they have done notable work since the last call
     */
    boolean catchUp(Runnable progress) throws InterruptedException {
        Duration before;
        int pauses = 0;
        do {
            before = cpuTime();
            progress.run();
            Thread.sleep(PAUSE_MILLIS);
        } while (!cpuTime().equals(before) && ++pauses < MAX_PAUSES);
        long previous = millisSeen;
        millisSeen = bean != null && bean.isCompilationTimeMonitoringSupported() ? bean.getTotalCompilationTime() : 0;
        return millisSeen - previous >= NOTABLE_MILLIS;
    }

    private static Duration cpuTime() {
        return ProcessHandle.current().info().totalCpuDuration().orElse(Duration.ZERO);
    }
}
