package org.fabric.core.async.rpc;

import org.fabric.core.async.progress.Progress;
import org.fabric.core.async.progress.Request;
import org.jspecify.annotations.Nullable;

/** A call at its client, and the future of its reply. */
final class Call extends Request<byte[]> {
    /**
     * Where a call is. It has a slot while it is SENT, RECEIVING or ABANDONED.
     *
     * <pre>
     *   WAITING ──▶ SENT ──▶ RECEIVING
     *      │         │ │         │
     *      │         │ ▼         │
     *      │         │ ABANDONED │
     *      ▼         ▼ ▼         ▼
     *      └────────▶ OVER ◀─────┘
     * </pre>
     */
    enum State {
        /** It waits for a slot. */
        WAITING,
        SENT,
        /** It has pulled a long reply. */
        RECEIVING,
        /** Its future is done with, and the server has yet to answer the cancel. */
        ABANDONED,
        OVER
    }

    final CallWindow window;
    final int method;
    final int length;
    final long timeoutNanos;
    final long deadlineNanos;

    State state = State.WAITING;
    int id;

    /** The request, while it has not left or the server may still pull it. */
    @Nullable
    Body request;

    @Nullable
    Assembly reply;

    /** The length of its reply, while that waits for the future to complete. */
    int replyBytes;

    /** Its place in the {@link DeadlineHeap}. */
    int heapIndex;

    private final Client client;

    Call(
            Progress progress,
            Client client,
            CallWindow window,
            int method,
            int length,
            long startNanos,
            long timeoutNanos) {
        super(progress);
        this.client = client;
        this.window = window;
        this.method = method;
        this.length = length;
        this.timeoutNanos = timeoutNanos;
        deadlineNanos = startNanos + timeoutNanos;
    }

    /** Returns whether its future is still waiting for an outcome. */
    boolean isWanted() {
        return state != State.ABANDONED && state != State.OVER;
    }

    /** Returns whether the frame with its request has yet to leave in full. */
    boolean isBeingSent() {
        return length <= FrameHeader.MAX_PAYLOAD && request != null && request.isShared();
    }

    void releaseRequest() {
        if (request != null) {
            request.release();
            request = null;
        }
    }

    @Override
    protected boolean withdraw() {
        return client.withdraw(this);
    }

    /** Room is freed only now, so that slow stages hold up callers. */
    @Override
    protected void onDispatch() {
        window.room.release(length);
        client.onDispatch(this);
    }
}
