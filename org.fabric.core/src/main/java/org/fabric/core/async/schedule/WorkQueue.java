package org.fabric.core.async.schedule;

import java.util.LinkedHashSet;
import java.util.Set;
import java.util.concurrent.locks.Condition;
import java.util.function.Consumer;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.Peer;
import org.fabric.core.async.progress.RequestList;
import org.jspecify.annotations.Nullable;

/**
 * The room for the unfinished transmits to one peer, or for the receives. Each peer has its own, so that a stalled peer
 * holds up no other. All methods need the lock held.
 */
final class WorkQueue {
    private static final int MAX_TRANSMITS = 1024;
    private static final int MAX_RECEIVES = 65_536;
    private static final long MAX_COPIED_BYTES =
            Math.min(64 << 20, Runtime.getRuntime().maxMemory() / 8);

    /** The target of its transmits, or null if it is for the receives. */
    final @Nullable Peer peer;

    /** The operation that the endpoint has refused, and those behind it. */
    final RequestList<Operation<?>> backlog = new RequestList<>();

    /** The callers that wait for room. They take turns, or small arrays could keep a large one out for ever. */
    private final Set<Condition> callers = new LinkedHashSet<>();

    private final Consumer<WorkQueue> onIdle;
    private final int capacity;
    private int unfinished;
    private long copiedBytes;

    /** Takes whom to tell whenever it becomes {@linkplain #isIdle() idle}. */
    WorkQueue(@Nullable Peer peer, Consumer<WorkQueue> onIdle) {
        this.peer = peer;
        this.onIdle = onIdle;
        capacity = peer == null ? MAX_RECEIVES : MAX_TRANSMITS;
    }

    boolean isIdle() {
        return unfinished == 0 && callers.isEmpty();
    }

    boolean hasWaitingCallers() {
        return !callers.isEmpty();
    }

    boolean hasRoom(long bytes) {
        return unfinished < capacity && (copiedBytes == 0 || copiedBytes + bytes <= MAX_COPIED_BYTES);
    }

    /** Takes room for an operation, whatever the limits. */
    void acquire(long bytes) {
        unfinished++;
        copiedBytes += bytes;
    }

    /**
     * Waits behind earlier callers until there is room, and takes it.
     *
     * @param turn a new condition of the lock
     * @throws FabricException if the time runs out, or the thread is interrupted
     */
    void acquireInTurn(long bytes, Condition turn, long timeoutNanos) {
        callers.add(turn);
        try {
            long left = timeoutNanos;
            while (!callers.iterator().next().equals(turn) || !hasRoom(bytes)) {
                if (left <= 0) {
                    throw new FabricException(
                            ErrorCode.TRY_AGAIN, this + " are unfinished; wait for some of their futures first");
                }
                left = turn.awaitNanos(left);
            }
            acquire(bytes);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new FabricException(ErrorCode.INTERRUPTED, "interrupted while " + this + " were unfinished", e);
        } finally {
            callers.remove(turn);
            announceRoom();
        }
    }

    void release(long bytes) {
        unfinished--;
        copiedBytes -= bytes;
        announceRoom();
    }

    @Override
    public String toString() {
        return peer == null
                ? unfinished + " receives"
                : unfinished + " operations for " + peer + ", with " + copiedBytes + " copied bytes,";
    }

    private void announceRoom() {
        if (!callers.isEmpty()) {
            callers.iterator().next().signal();
        } else if (unfinished == 0) {
            onIdle.accept(this);
        }
    }
}
