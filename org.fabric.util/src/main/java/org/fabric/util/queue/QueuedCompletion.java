package org.fabric.util.queue;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import org.fabric.api.Completion;
import org.fabric.api.CompletionHandler;
import org.jspecify.annotations.Nullable;

/**
 * A reused object that a completion queue hands to a handler: one of its own slots, or one that it has been
 * {@linkplain ToolkitCompletionQueue#borrow lent}.
 *
 * <pre>
 *   free ── its owner fills it ──▶ unread ── a poll takes it ──▶ being read ── the handler returns ──▶ free
 * </pre>
 *
 * What the application may want to have collected (its context, an allocated message) is dropped as soon as it has been read.
 */
public abstract class QueuedCompletion implements Completion {
    private static final byte FREE = 0;
    private static final byte UNREAD = 1;
    private static final byte BEING_READ = 2;
    private static final VarHandle STATE;

    static {
        try {
            STATE = MethodHandles.lookup().findVarHandle(QueuedCompletion.class, "state", byte.class);
        } catch (ReflectiveOperationException e) {
            throw new ExceptionInInitializerError(e);
        }
    }

    protected @Nullable Object context;
    protected long tag;
    protected long offset;
    protected long length;
    protected boolean tagged;

    /** Whether it has more than a plain success has, for {@link #clearDetails} to drop. */
    protected boolean unusual;

    /** The handler's thread frees it without the lock. */
    private byte state;

    @Override
    public final @Nullable Object context() {
        return context;
    }

    @Override
    public final long tag() {
        return tag;
    }

    @Override
    public final long offset() {
        return offset;
    }

    @Override
    public final long length() {
        return length;
    }

    @Override
    public final boolean isTagged() {
        return tagged;
    }

    @Override
    public final String toString() {
        return kind() + " of " + length + " bytes" + (tagged ? " with tag " + tag : "")
                + (failed() ? ": " + errorMessage() : "");
    }

    /** Returns whether its owner may fill it. */
    public final boolean isFree() {
        return (byte) STATE.getAcquire(this) == FREE;
    }

    public final boolean isUnread() {
        return state == UNREAD;
    }

    /** Makes it free. It needs no lock. */
    public final void free() {
        context = null;
        if (unusual) {
            clearDetails();
        }
        STATE.setRelease(this, FREE);
    }

    /** Comes before it is lent. A queue knows which of its own slots are unread. */
    protected final void markUnread() {
        state = UNREAD;
    }

    protected abstract void clearDetails();

    final void beginRead() {
        state = BEING_READ;
    }

    final void passTo(CompletionHandler handler) {
        try {
            handler.onCompletion(this);
        } finally {
            free();
        }
    }
}
