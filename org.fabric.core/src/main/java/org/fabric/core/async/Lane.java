package org.fabric.core.async;

import java.util.ArrayDeque;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.Lock;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.Peer;
import org.jspecify.annotations.Nullable;

/**
 * The unfinished operations of one peer, or the receives. Each has a lane, so that a stalled peer holds up no other.
 */
final class Lane {
    private static final int MAX_TRANSMITS = 1024;
    private static final int MAX_RECEIVES = 65_536;
    private static final long MAX_COPIED_BYTES =
            Math.min(64 << 20, Runtime.getRuntime().maxMemory() / 8);

    /** Those that the endpoint has refused so far, and those behind them. */
    final ArrayDeque<Task<?>> waiting = new ArrayDeque<>();

    /** The callers that wait for room. They take turns, or small arrays could keep a large one out for ever. */
    private final Set<Condition> callers = new LinkedHashSet<>();

    private final @Nullable Peer peer;
    private final Lock lock;
    private int unfinished;
    private long copiedBytes;

    /** All methods need the lock held. */
    Lane(@Nullable Peer peer, Lock lock) {
        this.peer = peer;
        this.lock = lock;
    }

    boolean transmits() {
        return peer != null;
    }

    boolean isEmpty() {
        return unfinished == 0 && callers.isEmpty();
    }

    /** Takes room for a task, or throws if there is none in time. A caller that cannot wait need not take turns. */
    void enter(Task<?> task, long patienceNanos) {
        if (!hasRoomFor(task) || (patienceNanos > 0 && !callers.isEmpty())) {
            awaitRoom(task, patienceNanos);
        }
        enterNow(task);
    }

    void enterNow(Task<?> task) {
        unfinished++;
        copiedBytes += task.copiedBytes;
    }

    void leave(Task<?> task) {
        unfinished--;
        copiedBytes -= task.copiedBytes;
        callNext();
    }

    private void awaitRoom(Task<?> task, long patienceNanos) {
        Condition turn = lock.newCondition();
        callers.add(turn);
        try {
            long nanos = patienceNanos;
            while (!callers.iterator().next().equals(turn) || !hasRoomFor(task)) {
                if (nanos <= 0) {
                    throw new FabricException(
                            ErrorCode.TRY_AGAIN, this + " are unfinished; wait for some of their futures first");
                }
                nanos = turn.awaitNanos(nanos);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new FabricException(ErrorCode.INTERRUPTED, "interrupted while " + this + " were unfinished", e);
        } finally {
            callers.remove(turn);
            callNext();
        }
    }

    private void callNext() {
        if (!callers.isEmpty()) {
            callers.iterator().next().signal();
        }
    }

    boolean hasRoomFor(Task<?> task) {
        return unfinished < (transmits() ? MAX_TRANSMITS : MAX_RECEIVES)
                && (copiedBytes == 0 || copiedBytes + task.copiedBytes <= MAX_COPIED_BYTES);
    }

    @Override
    public String toString() {
        return peer == null
                ? unfinished + " receives"
                : unfinished + " operations for " + peer + ", with " + copiedBytes + " copied bytes,";
    }
}
