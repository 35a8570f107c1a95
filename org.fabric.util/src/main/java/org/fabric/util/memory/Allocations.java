package org.fabric.util.memory;

import java.lang.management.ManagementFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.Setting;

/** Counts and bounds the memory of the allocated buffers of this process, which no limit of the JVM covers. */
final class Allocations {
    private static final String OPTION = "-XX:MaxDirectMemorySize=";
    private static final long LONGEST_PAUSE_MILLIS = 256;
    private static final AtomicLong BYTES = new AtomicLong();

    private static volatile long directMemoryLimit;

    private Allocations() {}

    static long bytes() {
        return BYTES.get();
    }

    /** Takes room for a buffer. A limit of 0 stands for the JVM's limit on direct memory. */
    static void reserve(long size, long configuredLimit) {
        long limit = configuredLimit > 0 ? configuredLimit : directMemoryLimit();
        if (!tryReserve(size, limit) && (size > limit || !reserveAfterCollection(size, limit))) {
            throw new FabricException(
                    ErrorCode.NO_MEMORY,
                    "cannot allocate " + size + " bytes: buffers hold " + bytes() + " of the " + limit
                            + " that they may; close some, or raise FI_BUFFER_LIMIT"
                            + (configuredLimit > 0 ? "" : ", which follows -XX:MaxDirectMemorySize or else -Xmx"));
        }
    }

    static void release(long size) {
        BYTES.addAndGet(-size);
    }

    private static boolean tryReserve(long size, long limit) {
        return BYTES.getAndUpdate(used -> size <= limit - used ? used + size : used) <= limit - size;
    }

    /** Dropped buffers are freed by another thread, some time after a collection has found them. */
    private static boolean reserveAfterCollection(long size, long limit) {
        System.gc();
        for (long millis = 1; millis <= LONGEST_PAUSE_MILLIS; millis *= 2) {
            // An interrupt would make every pause return at once.
            boolean interrupted = Thread.interrupted();
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(millis));
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
            if (tryReserve(size, limit)) {
                return true;
            }
        }
        return false;
    }

    /** The first call loads a library of the JDK, which takes a descriptor. */
    static long directMemoryLimit() {
        if (directMemoryLimit == 0) {
            long limit = ModuleLayer.boot().findModule("java.management").isPresent() ? fromOption() : 0;
            directMemoryLimit = limit > 0 ? limit : Runtime.getRuntime().maxMemory();
        }
        return directMemoryLimit;
    }

    /** Returns the option's last value, or 0. */
    private static long fromOption() {
        Setting<Long> size = Setting.size(OPTION, 0, 0, Long.MAX_VALUE, "").lenient();
        return ManagementFactory.getRuntimeMXBean().getInputArguments().stream()
                .filter(argument -> argument.startsWith(OPTION))
                .map(argument -> size.parse(argument.substring(OPTION.length())))
                .reduce(0L, (earlier, later) -> later);
    }
}
