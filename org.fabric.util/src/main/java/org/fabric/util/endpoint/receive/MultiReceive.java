package org.fabric.util.endpoint.receive;

import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.operation.OperationPool;
import org.fabric.util.queue.ToolkitCounter;
import org.jspecify.annotations.Nullable;

/**
 * A multi-receive buffer, from which a receive is cut for each message. Large messages can finish out of order, so the
 * buffer is released by whichever of its parts ends last, or by a completion of its own behind them.
 */
final class MultiReceive extends Receive {
    private final PendingReceives parts;

    /** With less room than this, it takes no more messages. */
    private final long minimum;

    private int unfinishedParts;
    private boolean retired;

    MultiReceive(OperationPool<MultiReceive> pool, PendingReceives owner, long minimum) {
        super(pool, owner);
        parts = owner;
        this.minimum = minimum;
    }

    @Override
    void start(Origin newOrigin, boolean isReported, @Nullable ToolkitCounter newCounter, @Nullable Object newContext) {
        super.start(newOrigin, isReported, newCounter, newContext);
        retired = false;
    }

    /** Returns whether it takes no more messages. It ends once its parts have. */
    boolean isRetired() {
        return retired;
    }

    /** Returns a receive for a message, and retires if that uses it up; null if it is partly used and has no room. */
    @Nullable
    Receive carve(long messageLength) {
        if (messageLength > payload.length() && payload.offset() != offset) {
            return null;
        }
        Receive part = parts.start(Origin.PART, true, context);
        part.setPattern(peer, null, false, 0, ignore);
        part.parent = this;
        long size = Math.min(messageLength, payload.length());
        part.setMemory(payload.buffer(0), payload.offset(), size);
        payload.skip(size);
        unfinishedParts++;
        if (payload.length() < minimum) {
            retired = true;
            reported = false;
            counter = null;
        }
        return part;
    }

    /** Ends with a completion of its own, in error if there is a failure. */
    void release(@Nullable Failure why) {
        become(Kind.RELEASE);
        retired = true;
        reported = true;
        releasesBuffer = true;
        failure = why;
        if (why == null) {
            counter = null;
        }
        if (unfinishedParts == 0) {
            complete();
        }
    }

    /** Returns whether this was its last part, after whose completion it must be completed. */
    boolean partEnded(Receive part) {
        boolean last = --unfinishedParts == 0 && retired;
        part.releasesBuffer = last && !reported;
        return last;
    }

    @Override
    void endUnmatched(Failure why) {
        release(why);
    }

    /** Each part looks at its own memory. */
    @Override
    protected @Nullable Failure damage() {
        return null;
    }

    @Override
    protected void finish() {
        reportAndRecycle();
    }
}
