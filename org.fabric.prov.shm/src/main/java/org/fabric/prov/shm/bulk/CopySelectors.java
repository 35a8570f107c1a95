package org.fabric.prov.shm.bulk;

import org.fabric.util.progress.Clock;

/**
 * Chooses how one sender's large messages are fetched, with a {@link CopySelector} for each class of sizes. The first way
 * is one copy by the kernel. The second is streaming, whose two copies run at the same time.
 */
final class CopySelectors {
    /** A longer message is never streamed by choice, since taking it over from a stalled sender is one system call. */
    private static final long MAX_LENGTH = 8 << 20;

    private static final int BY_KERNEL = 0;
    private static final int STREAMED = 1;

    private final CopySelector upTo32k = CopySelector.ofProtocols();
    private final CopySelector upTo256k = CopySelector.ofProtocols();
    private final CopySelector longer = CopySelector.ofProtocols();
    private final Clock clock;
    private long lastEndNanos;
    private boolean anyEnded;

    CopySelectors(Clock clock) {
        this.clock = clock;
    }

    /** Starts to time a transfer, if it could go either way. */
    void begin(Transfer transfer, boolean eitherWay) {
        transfer.timed = eitherWay;
        transfer.startNanos = eitherWay ? clock.nanoTime() : 0;
    }

    boolean streams(Transfer transfer) {
        return transfer.timed
                && transfer.done == 0
                && transfer.length <= MAX_LENGTH
                && selector(transfer.length).way() == STREAMED;
    }

    /** Notes a transfer's end. Messages queue, so its time runs from its start or the previous end, if that is later. */
    void end(Transfer transfer) {
        if (!transfer.timed) {
            return;
        }
        long from = anyEnded && lastEndNanos - transfer.startNanos > 0 ? lastEndNanos : transfer.startNanos;
        anyEnded = true;
        lastEndNanos = clock.nanoTime();
        if (transfer.length <= MAX_LENGTH) {
            selector(transfer.length)
                    .record(transfer.byChoice ? STREAMED : BY_KERNEL, transfer.length, lastEndNanos - from);
        }
    }

    private CopySelector selector(long length) {
        if (length <= 32 << 10) {
            return upTo32k;
        }
        return length <= 256 << 10 ? upTo256k : longer;
    }
}
