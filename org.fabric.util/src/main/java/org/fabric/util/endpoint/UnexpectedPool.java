package org.fabric.util.endpoint;

import java.util.ArrayDeque;
import java.util.List;
import java.util.function.ObjLongConsumer;
import java.util.stream.Stream;

/** The memory of waiting messages: capped, and reused by size so that a steady flow allocates nothing. */
final class UnexpectedPool {
    /** The heap that a message takes beside its bytes, with its places in the matcher, where pointers are not compressed. */
    private static final int OVERHEAD = 512;

    private static final int MIN_BITS = 5;
    private static final long MAX_SPARE_BYTES = 16 << 20;
    private static final long MAX_OVERDRAFT = 16 << 20;

    private final long limit;
    private final List<ArrayDeque<Unexpected>> spares =
            Stream.generate(ArrayDeque<Unexpected>::new).limit(Integer.SIZE).toList();
    private long spareBytes;
    private long usedBytes;
    private long count;

    UnexpectedPool(long limit) {
        this.limit = limit;
    }

    boolean hasRoom(int length) {
        return usedBytes + OVERHEAD + (1L << bits(length)) <= limit;
    }

    boolean canOverdraw() {
        return usedBytes - limit < MAX_OVERDRAFT;
    }

    boolean canOverdrawTwice() {
        return usedBytes - limit < 2 * MAX_OVERDRAFT;
    }

    long overdraft() {
        return Math.max(0, usedBytes - limit);
    }

    Unexpected take(int length) {
        int bits = bits(length);
        Unexpected message = spares.get(bits).pollLast();
        if (message == null) {
            message = new Unexpected(1 << bits);
            evictSpares(limit - usedBytes - cost(message));
        } else {
            spareBytes -= cost(message);
        }
        usedBytes += cost(message);
        count++;
        return message;
    }

    void give(Unexpected message) {
        usedBytes -= cost(message);
        count--;
        message.source = null;
        message.rendezvous = null;
        message.failure = null;
        message.claimed = false;
        if (spareBytes < Math.min(MAX_SPARE_BYTES, limit - usedBytes)) {
            spareBytes += cost(message);
            spares.get(bits(message.bytes.capacity())).addLast(message);
        }
    }

    /** Drops spares until they hold at most this much, since they count against the cap too. */
    void evictSpares(long keep) {
        for (int bits = MIN_BITS; bits < spares.size() && spareBytes > keep; bits++) {
            ArrayDeque<Unexpected> sized = spares.get(bits);
            while (spareBytes > keep && !sized.isEmpty()) {
                spareBytes -= cost(sized.removeLast());
            }
        }
    }

    void statistics(ObjLongConsumer<String> sink) {
        sink.accept("unexpected.messages", count);
        sink.accept("unexpected.bytes", usedBytes);
    }

    private static int bits(int length) {
        return length <= 1 << MIN_BITS ? MIN_BITS : Integer.SIZE - Integer.numberOfLeadingZeros(length - 1);
    }

    private static long cost(Unexpected message) {
        return OVERHEAD + (long) message.bytes.capacity();
    }
}
