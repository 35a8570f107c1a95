package org.fabric.core.async;

import java.util.ArrayDeque;
import java.util.concurrent.locks.Condition;
import org.fabric.api.Peer;
import org.jspecify.annotations.Nullable;

/**
 * The unfinished operations of one peer, or the receives. Each has a lane, so that a stalled peer holds up no other.
 */
final class Lane {
    private static final int MAX_TRANSMITS = 1024;
    private static final int MAX_RECEIVES = 65_536;
    private static final long MAX_COPIED_BYTES = 64 << 20;

    /** Those that the endpoint has refused so far, and those behind them. */
    final ArrayDeque<Task<?>> waiting = new ArrayDeque<>();

    /** Where callers wait while it is full. */
    final Condition room;

    private final @Nullable Peer peer;
    private int unfinished;
    private long copiedBytes;

    Lane(@Nullable Peer peer, Condition room) {
        this.room = room;
        this.peer = peer;
    }

    boolean isEmpty() {
        return unfinished == 0;
    }

    boolean hasRoomFor(Task<?> task) {
        return unfinished < (peer == null ? MAX_RECEIVES : MAX_TRANSMITS)
                && (copiedBytes == 0 || copiedBytes + task.copiedBytes <= MAX_COPIED_BYTES);
    }

    void enter(Task<?> task) {
        unfinished++;
        copiedBytes += task.copiedBytes;
    }

    void leave(Task<?> task) {
        unfinished--;
        copiedBytes -= task.copiedBytes;
    }

    @Override
    public String toString() {
        return peer == null
                ? unfinished + " receives"
                : unfinished + " operations for " + peer.address() + ", with " + copiedBytes + " copied bytes,";
    }
}
