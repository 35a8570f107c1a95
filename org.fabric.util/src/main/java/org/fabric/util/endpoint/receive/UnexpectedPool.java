package org.fabric.util.endpoint.receive;

import java.util.concurrent.atomic.AtomicLong;
import java.util.function.ObjLongConsumer;
import org.jspecify.annotations.Nullable;

/** The memory of waiting messages: capped, and reused by size so that a steady flow allocates nothing. */
final class UnexpectedPool {
    /** The heap that a message takes beside its bytes, with its places in the table, where pointers are not compressed. */
    private static final int OVERHEAD = 512;

    private static final int MIN_BITS = 5;
    private static final long MAX_SPARE_BYTES = 16 << 20;
    private static final long MAX_OVERDRAFT = 16 << 20;

    /** What the pools of this process hold together, spares too. A steady flow does not change it. */
    private static final AtomicLong PROCESS_BYTES = new AtomicLong();

    private final long limit;
    private final long overdraftLimit;

    /** Many endpoints, each under its limit, must not fill the heap together. */
    private final long processLimit;

    /** For each size, a stack that is linked through its messages. */
    private final @Nullable UnexpectedMessage[] spares = new UnexpectedMessage[Integer.SIZE];

    private long spareBytes;
    private long usedBytes;
    private long count;

    UnexpectedPool(long limit) {
        this.limit = limit;
        long heap = Runtime.getRuntime().maxMemory();
        overdraftLimit = Math.min(MAX_OVERDRAFT, heap / 32);
        processLimit = Math.max(heap / 3, limit);
    }

    boolean isEmpty() {
        return count == 0;
    }

    boolean hasRoom(int length) {
        return usedBytes + OVERHEAD + (1L << bits(length)) <= limitNow();
    }

    boolean canOverdraw() {
        return usedBytes - limitNow() < overdraftLimit;
    }

    boolean canOverdrawTwice() {
        return usedBytes - limitNow() < 2 * overdraftLimit;
    }

    /** Counts messages that are kept elsewhere, or with negative numbers stops counting them. */
    void charge(int messages, long bytes) {
        count += messages;
        usedBytes += bytes;
        PROCESS_BYTES.addAndGet(bytes);
    }

    /** Counts heap that the endpoint holds beside the pool against the limit of the process alone. */
    void chargeProcess(long bytes) {
        PROCESS_BYTES.addAndGet(bytes);
    }

    long overdraftLimit() {
        return overdraftLimit;
    }

    long overdraft() {
        return Math.max(0, usedBytes - limitNow());
    }

    UnexpectedMessage take(int length) {
        int bits = bits(length);
        UnexpectedMessage message = spares[bits];
        if (message == null) {
            message = new UnexpectedMessage(1 << bits);
            PROCESS_BYTES.addAndGet(cost(message));
            evictSpares(limit - usedBytes - cost(message));
        } else {
            removeSpare(bits, message);
        }
        usedBytes += cost(message);
        count++;
        return message;
    }

    void give(UnexpectedMessage message) {
        usedBytes -= cost(message);
        count--;
        message.source = null;
        message.rendezvous = null;
        message.failure = null;
        message.claimed = false;
        if (spareBytes < Math.min(MAX_SPARE_BYTES, limit - usedBytes) && PROCESS_BYTES.get() < processLimit / 2) {
            spareBytes += cost(message);
            int bits = bits(message.bytes.capacity());
            message.nextSpare = spares[bits];
            spares[bits] = message;
        } else {
            PROCESS_BYTES.addAndGet(-cost(message));
        }
    }

    /** Drops spares until they hold at most this much, since they count against the cap too. */
    void evictSpares(long keep) {
        for (int bits = MIN_BITS; bits < spares.length && spareBytes > keep; bits++) {
            for (UnexpectedMessage spare = spares[bits]; spare != null && spareBytes > keep; spare = spares[bits]) {
                removeSpare(bits, spare);
                PROCESS_BYTES.addAndGet(-cost(spare));
            }
        }
    }

    void statistics(ObjLongConsumer<String> sink) {
        sink.accept("unexpected.messages", count);
        sink.accept("unexpected.bytes", usedBytes);
    }

    /** Whatever the other pools hold, each keeps a little, so that its own receives can always make room. */
    long limitNow() {
        long others = PROCESS_BYTES.get() - spareBytes - usedBytes;
        return Math.max(limit / 32, Math.min(limit, processLimit - others));
    }

    private void removeSpare(int bits, UnexpectedMessage top) {
        spares[bits] = top.nextSpare;
        top.nextSpare = null;
        spareBytes -= cost(top);
    }

    private static int bits(int length) {
        return length <= 1 << MIN_BITS ? MIN_BITS : Integer.SIZE - Integer.numberOfLeadingZeros(length - 1);
    }

    private static long cost(UnexpectedMessage message) {
        return OVERHEAD + (long) message.bytes.capacity();
    }
}
