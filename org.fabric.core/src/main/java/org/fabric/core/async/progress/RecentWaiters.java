package org.fabric.core.async.progress;

import java.util.ArrayDeque;
import java.util.function.BooleanSupplier;

/**
 * The threads that have lately parked until an operation ends. While there is one, polling must not pause. A thread that
 * has waited for long no longer counts: a pause adds little to its wait, and it would keep callers from polling for good.
 */
final class RecentWaiters {
    static final long RECENT_NANOS = 10_000_000;

    private final ArrayDeque<Waiter> waiters = new ArrayDeque<>();
    private volatile boolean empty = true;

    private record Waiter(BooleanSupplier served, long sinceNanos) {}

    /** Adds a thread, which counts until {@code served} is true. */
    synchronized void add(BooleanSupplier served, long nowNanos) {
        prune(nowNanos);
        waiters.addLast(new Waiter(served, nowNanos));
        empty = false;
    }

    /** Returns true if there is certainly none, without needing the time. */
    boolean isEmpty() {
        return empty;
    }

    synchronized boolean anyWaits(long nowNanos) {
        prune(nowNanos);
        empty = waiters.isEmpty();
        return !empty;
    }

    private void prune(long nowNanos) {
        for (Waiter oldest = waiters.peekFirst(); oldest != null; oldest = waiters.peekFirst()) {
            if (nowNanos - oldest.sinceNanos() < RECENT_NANOS
                    && !oldest.served().getAsBoolean()) {
                return;
            }
            waiters.removeFirst();
        }
    }
}
