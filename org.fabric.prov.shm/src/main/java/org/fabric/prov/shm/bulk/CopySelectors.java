package org.fabric.prov.shm.bulk;

/**
 * Chooses how one sender's large messages are fetched, with a {@link CopySelector} for each class of sizes. The first way
 * is one copy by the kernel. The second is streaming, whose two copies run at the same time.
 */
final class CopySelectors {
    /** A longer message is never streamed by choice, since taking it over from a stalled sender is one system call. */
    private static final long MAX_LENGTH = 8 << 20;

    private final CopySelector upTo32k = new CopySelector();
    private final CopySelector upTo256k = new CopySelector();
    private final CopySelector longer = new CopySelector();
    private long lastEndNanos;
    private boolean anyEnded;

    boolean streams(long length) {
        return length <= MAX_LENGTH && selector(length).choosesSecond();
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
