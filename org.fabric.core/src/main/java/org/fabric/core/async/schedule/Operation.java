package org.fabric.core.async.schedule;

import org.fabric.api.Completion;
import org.fabric.api.Peer;
import org.fabric.core.async.progress.Progress;
import org.fabric.core.async.progress.Request;
import org.jspecify.annotations.Nullable;

/**
 * A request that posts an operation on the endpoint. It is that operation's context. The lock guards its fields.
 *
 * @param <T> its result
 */
public abstract class Operation<T extends @Nullable Object> extends Request<T> {
    /**
     * Where an operation is. It has room in its {@link WorkQueue} from the time that it is admitted until it is withdrawn
     * or its future completes.
     *
     * <pre>
     *   IDLE ──▶ ADMITTED ──▶ (QUEUED ──▶) POSTED ──▶ ENDED
     *              ▲  │                      │
     *              │  ▼                      │
     *            DETAINED ◀──────────────────┘
     * </pre>
     *
     * Every state can also lead to ENDED, by a failure, and every state but ENDED back to IDLE, by a withdrawal.
     */
    public enum State {
        /** It has no room: it is new, or has been withdrawn. */
        IDLE,
        ADMITTED,
        /** The endpoint has refused it, or one before it. */
        QUEUED,
        /** The endpoint has it. */
        POSTED,
        /** A receive that keeps its room while it has nothing posted, because of an abandoned receive. */
        DETAINED,
        /** Its outcome is known. */
        ENDED
    }

    /** The target, or null for a receive. */
    final @Nullable Peer peer;

    /** The size of the array that it holds for the caller. */
    final long copiedBytes;

    /** That array, if other operations hold it too. */
    @Nullable
    SharedCopy sharedCopy;

    State state = State.IDLE;

    /** Where it has room, if anywhere. */
    @Nullable
    WorkQueue queue;

    /** The account that it is charged to, while it is unsent and beyond its queue's limits. */
    MemoryLedger.@Nullable Account overdraft;

    /** How many completions are still to come from postings that were canceled. */
    int staleCompletions;

    protected Operation(Progress progress, @Nullable Peer peer, long copiedBytes) {
        super(progress);
        this.peer = peer;
        this.copiedBytes = copiedBytes;
    }

    /** Says, before it is admitted, that its array is a shared one. */
    public final void share(SharedCopy copy) {
        sharedCopy = copy;
    }

    public final State state() {
        return state;
    }

    /** Takes the completion of its operation from the polling thread. The lock is held. */
    public abstract void onCompletion(Completion completion);

    /** Offers it to the endpoint, and returns whether that has accepted it. */
    protected abstract boolean start();

    /** Ends it with a failure that no completion brings. The lock is held. */
    protected abstract void abort(RuntimeException failure);

    /** Room is freed only now, so that slow stages hold up callers, and outcomes cannot pile up. */
    @Override
    protected final void onDispatch() {
        freeRoom();
    }

    final void freeRoom() {
        WorkQueue room = queue;
        if (room != null) {
            queue = null;
            room.release(copiedBytes);
        }
    }
}
