package org.fabric.util.memory;

import java.lang.management.ManagementFactory;
import java.util.concurrent.atomic.AtomicLong;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.Setting;

/**
 * Counts and bounds the memory of the allocated buffers of this process.
 *
 * <p>The collector does not feel the weight of pages that the library maps, so a program that drops its buffers would
 * reach the limit with nothing but garbage. The JVM solves that for its own direct memory: before it refuses any, it
 * looks for byte buffers that were dropped. So under the default limit, which is the JVM's, buffers take part in the
 * JVM's account by their {@link Ballast}, and the JVM decides when to collect.
 *
 * <p>Ballast costs as much time as zeroing it, and takes room from the program's own direct buffers. So the first half
 * of the limit carries none, and the second half carries double. The two accounts are then full at the same point.
 */
final class Allocations {
    private static final String OPTION = "-XX:MaxDirectMemorySize=";
    private static final int BLOCKS_IN_LIMIT = 64;
    private static final int LARGEST_BLOCK = 64 << 20;

    // These count the buffers that are neither closed nor collected. Another thread lowers them after a collection.
    private static final AtomicLong BYTES = new AtomicLong();
    private static final AtomicLong BLOCKS = new AtomicLong();

    private static volatile long directMemoryLimit;

    private Allocations() {}

    static long bytes() {
        return BYTES.get();
    }

    /** Takes room for a buffer, and returns its ballast. A limit of 0 stands for the JVM's limit on direct memory. */
    static Ballast reserve(long size, long configuredLimit) {
        Ballast ballast = new Ballast();
        long limit = configuredLimit > 0 ? configuredLimit : directMemoryLimit();
        if (configuredLimit > 0 ? tryReserve(size, limit) : size <= limit && tryReserveWith(ballast, size, limit)) {
            return ballast;
        }
        throw new FabricException(
                ErrorCode.NO_MEMORY,
                "cannot allocate " + size + " bytes: buffers hold " + bytes() + " of the " + limit
                        + " that they may; close some, or raise FI_BUFFER_LIMIT"
                        + (configuredLimit > 0
                                ? ""
                                : ", which follows -XX:MaxDirectMemorySize or else -Xmx, and is shared with direct byte buffers"));
    }

    static void release(long size, int blocks) {
        // In this order, a reservation in between does not see bytes that lack their ballast.
        BYTES.addAndGet(-size);
        BLOCKS.addAndGet(-blocks);
    }

    private static boolean tryReserve(long size, long limit) {
        return BYTES.getAndUpdate(used -> size <= limit - used ? used + size : used) <= limit - size;
    }

    /**
     * Adds ballast until the buffer fits or the JVM refuses. The counts are read again after each block, since they fall
     * some time after the JVM has collected buffers.
     */
    private static synchronized boolean tryReserveWith(Ballast ballast, long size, long limit) {
        int blockSize = (int) Math.min(limit / BLOCKS_IN_LIMIT + 1, LARGEST_BLOCK);
        boolean growing = true;
        while (growing && (bytes() + size > limit || ballast.blocks() < missingBlocks(size, limit, blockSize))) {
            growing = ballast.grow(blockSize);
        }
        long missing = missingBlocks(size, limit, blockSize);
        boolean reserved = (growing || ballast.blocks() >= missing) && tryReserve(size, limit);
        ballast.shrinkTo(reserved ? missing : 0);
        BLOCKS.addAndGet(ballast.blocks());
        return reserved;
    }

    private static long missingBlocks(long size, long limit, int blockSize) {
        long weight = 2 * Math.max(0, bytes() + size - limit / 2);
        return Math.max(0, (weight + blockSize - 1) / blockSize - BLOCKS.get());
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
