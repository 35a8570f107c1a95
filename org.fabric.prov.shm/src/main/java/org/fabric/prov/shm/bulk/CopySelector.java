package org.fabric.prov.shm.bulk;

import java.util.Arrays;

/**
 * Chooses between two ways to move bytes from core to core. Which is faster depends on the processor, and on where a
 * scheduler or a hypervisor has put the two sides, so both are measured as traffic flows.
 *
 * <p>It starts with the first way, keeps to the one that was faster, and now and then gives the other a trial of
 * {@value #SAMPLE_MIB} MiB. A sample counts by the median of its blocks: a trial enters code that is cold, so the JIT
 * compilers take the core for some of it.
 */
final class CopySelector {
    private static final int SAMPLE_MIB = 16;
    static final long SAMPLE_BYTES = (long) SAMPLE_MIB << 20;

    private static final int BLOCKS = 16;

    /** A pair that exchanges less than this never pays for a trial, nor for the second way's memory. */
    static final long BYTES_BEFORE_FIRST_TRIAL = 4 * SAMPLE_BYTES;

    /** The next trial comes after this many times as long as the last one took, which bounds what trials cost. */
    static final int PAUSE_FACTOR = 50;

    /** The way in use is kept unless the other takes less than this share of its time. */
    private static final double MARGIN = 0.95;

    private boolean secondIsFaster;
    private boolean inTrial;
    private long bytesToTrial = BYTES_BEFORE_FIRST_TRIAL;
    private long nanosToTrial;

    // The current sample: its size, the nanoseconds for each byte in its blocks so far, and its unfinished block.
    private final double[] paces = new double[BLOCKS];
    private long bytes;
    private int blocks;
    private long blockBytes;
    private long blockNanos;

    /** That of the last sample of the way in use. */
    private double nanosPerByte;

    /** Returns whether the next copy is to take the second way. */
    boolean choosesSecond() {
        return secondIsFaster != inTrial;
    }

    /** Notes how long a copy has taken. One that was started the other way, before a change, does not count. */
    void record(boolean bySecondWay, long length, long tookNanos) {
        if (bySecondWay != choosesSecond()) {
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
            if (inTrial) {
                endTrial(median, (long) (median * bytes));
            } else {
                endSample(median, (long) (median * bytes));
            }
            bytes = 0;
            blocks = 0;
        }
    }

    private void endSample(double latest, long nanos) {
        // A way that has become much slower need not wait for its rival's turn.
        boolean slowedDown = nanosPerByte > 0 && latest > 2 * nanosPerByte;
        nanosPerByte = latest;
        bytesToTrial -= bytes;
        nanosToTrial -= nanos;
        inTrial = bytesToTrial <= 0 && (nanosToTrial <= 0 || (slowedDown && secondIsFaster));
    }

    private void endTrial(double latest, long nanos) {
        inTrial = false;
        nanosToTrial = PAUSE_FACTOR * nanos;
        if (latest < MARGIN * nanosPerByte) {
            secondIsFaster = !secondIsFaster;
            nanosPerByte = latest;
            // One pause of either process can decide a trial, so a change is put to the test again soon.
            nanosToTrial /= 8;
        }
    }
}
