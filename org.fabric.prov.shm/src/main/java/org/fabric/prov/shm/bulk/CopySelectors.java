package org.fabric.prov.shm.bulk;

/** Times the large messages of one channel, for a {@link CopySelector} in each class of sizes. */
final class CopySelectors {
    /** A longer message is never streamed by choice, since taking it over from a stalled sender is one system call. */
    private static final long MAX_LENGTH = 8 << 20;

    private final CopySelector upTo32k = new CopySelector();
    private final CopySelector upTo256k = new CopySelector();
    private final CopySelector longer = new CopySelector();
    private long lastEndNanos;
    private boolean anyEnded;

    boolean streams(long length) {
        return length <= MAX_LENGTH && selector(length).streams();
    }

    /** Notes a message's end. Messages queue, so its time runs from its start or the previous end, if that is later. */
    void record(boolean streamed, long length, long startNanos, long endNanos) {
        long from = anyEnded && lastEndNanos - startNanos > 0 ? lastEndNanos : startNanos;
        anyEnded = true;
        lastEndNanos = endNanos;
        if (length <= MAX_LENGTH) {
            selector(length).record(streamed, length, endNanos - from);
        }
    }

    private CopySelector selector(long length) {
        if (length <= 32 << 10) {
            return upTo32k;
        }
        return length <= 256 << 10 ? upTo256k : longer;
    }
}
