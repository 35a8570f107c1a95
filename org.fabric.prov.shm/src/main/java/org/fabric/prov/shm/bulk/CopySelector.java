package org.fabric.prov.shm.bulk;

import java.util.Arrays;

/**
 * Chooses among ways to move bytes from core to core. Which is fastest depends on the processor, and on where a
 * scheduler or a hypervisor has put the two sides, so all are measured as traffic flows.
 *
 * <p>It starts with the first way, keeps to the one that was fastest, and now and then gives each of the others a trial of
 * {@value #SAMPLE_MIB} MiB. A sample counts by the median of its blocks: a trial enters code that is cold, so the JIT
 * compilers take the core for some of it.
 */
final class CopySelector {
    private static final int SAMPLE_MIB = 16;
    static final long SAMPLE_BYTES = (long) SAMPLE_MIB << 20;

    private static final int BLOCKS = 16;

    /** A pair that exchanges less than this never pays for a trial, nor for another way's memory. */
    static final long BYTES_BEFORE_FIRST_TRIAL = 4 * SAMPLE_BYTES;

    /** The next round of trials comes after this many times as long as the last one took, which bounds what trials cost. */
    static final int PAUSE_FACTOR = 50;

    // The pauses between trials of cold code: their first factor, its growth, and the slowness beyond which they blame
    // the interpreter.
    private static final double COLD_PAUSE_FACTOR = 2;
    private static final double BACK_OFF = 1.2;
    private static final double COLD_SLOWDOWN = 3;

    /** The way in use is kept unless another takes less than this share of its time. */
    private static final double MARGIN = 0.95;

    private final int ways;
    private double pauseFactor;
    private int fastest;

    /** It differs from the fastest during a trial. */
    private int way;

    /** The way that was fastest when the last round of trials began. */
    private int incumbent;

    private long bytesToTrial = BYTES_BEFORE_FIRST_TRIAL;
    private long nanosToTrial;
    private boolean hasTriedAll;

    // The current sample: its size, the nanoseconds for each byte in its blocks so far, and its unfinished block.
    private final double[] paces = new double[BLOCKS];
    private long bytes;
    private int blocks;
    private long blockBytes;
    private long blockNanos;

    /** That of the last sample of the way in use. */
    private double nanosPerByte;

    private CopySelector(int ways, double pauseFactor) {
        this.ways = ways;
        this.pauseFactor = pauseFactor;
    }

    /** Returns one for ways whose times are those of a copy alone. */
    static CopySelector ofCopies(int ways) {
        return new CopySelector(ways, PAUSE_FACTOR);
    }

    /**
     * Returns one for two protocols. The second runs code of its own, which loses until the JIT compilers have seen the messages of
     * some twenty trials. So the pauses start short, and grow.
     */
    static CopySelector ofProtocols() {
        return new CopySelector(2, COLD_PAUSE_FACTOR);
    }

    /** Returns the way for the next copy, counted from 0. */
    int way() {
        return way;
    }

    /** Notes how long a copy has taken. One that was started another way, before a change, does not count. */
    void record(int wayTaken, long length, long tookNanos) {
        if (wayTaken != way) {
            return;
        }
        bytes += length;
        blockBytes += length;
        blockNanos += tookNanos;
        if (blockBytes >= SAMPLE_BYTES / BLOCKS || bytes >= SAMPLE_BYTES) {
            paces[blocks++] = (double) blockNanos / blockBytes;
            blockBytes = 0;
            blockNanos = 0;
        }
        if (bytes >= SAMPLE_BYTES) {
            Arrays.sort(paces, 0, blocks);
            double median = paces[(blocks - 1) / 2];
            if (way != fastest) {
                endTrial(median);
            } else {
                endSample(median, (long) (median * bytes));
            }
            bytes = 0;
            blocks = 0;
        }
    }

    private void endSample(double latest, long nanos) {
        // A way that has become much slower need not wait for a rival's turn.
        boolean slowedDown = nanosPerByte > 0 && latest > 2 * nanosPerByte;
        nanosPerByte = latest;
        bytesToTrial -= bytes;
        nanosToTrial -= nanos;
        if (bytesToTrial <= 0 && (nanosToTrial <= 0 || (slowedDown && fastest != 0))) {
            incumbent = fastest;
            nanosToTrial = 0;
            tryFrom(0);
        }
    }

    private void endTrial(double latest) {
        double counted = pauseFactor < PAUSE_FACTOR ? Math.min(latest, COLD_SLOWDOWN * nanosPerByte) : latest;
        nanosToTrial += (long) (pauseFactor * counted * bytes);
        if (latest < MARGIN * nanosPerByte) {
            fastest = way;
            nanosPerByte = latest;
        }
        tryFrom(way + 1);
    }

    private void tryFrom(int first) {
        way = first == incumbent ? first + 1 : first;
        if (way == ways) {
            way = fastest;
            // One pause of either process can decide a trial, and the first round meets fresh pages, so these are
            // repeated soon.
            nanosToTrial /= fastest == incumbent && hasTriedAll ? 1 : 8;
            hasTriedAll = true;
            pauseFactor = Math.min(pauseFactor * BACK_OFF, PAUSE_FACTOR);
        }
    }
}
