package org.fabric.util.endpoint;

import org.fabric.api.Completion;
import org.fabric.api.Counter;
import org.fabric.util.memory.Payload;
import org.fabric.util.queue.ToolkitCounter;
import org.jspecify.annotations.Nullable;

/**
 * Cuts multi-receive buffers into one receive for each message. Large messages can finish out of order, so a buffer is
 * released by whichever of its messages ends last, or by a completion of its own behind them.
 */
final class MultiReceives {
    private final Operations operations;
    private final long minimum;
    private final @Nullable ToolkitCounter counter;

    MultiReceives(Operations operations, Bindings bindings) {
        this.operations = operations;
        minimum = bindings.options().minMultiReceive();
        counter = bindings.counters().get(Counter.Event.RECEIVE);
    }

    /**
     * Returns a receive for a message, and retires the buffer if that uses it up; null if a used buffer has no room.
     */
    @Nullable
    Operation carve(Operation buffer, long length) {
        Payload left = buffer.payload;
        if (length > left.length() && left.offset() != buffer.offset) {
            return null;
        }
        Operation part = operations.start(Completion.Kind.RECEIVE, Operation.REPORTED, counter, buffer.context);
        part.peer = buffer.peer;
        part.ignore = buffer.ignore;
        part.offset = left.offset();
        part.multiReceive = buffer;
        part.flags |= Operation.ATTACHED;
        buffer.unfinishedMessages++;
        left.splitOff(Math.min(length, left.length()), part.payload);
        if (left.length() < minimum) {
            buffer.flags = (buffer.flags | Operation.RETIRED) & ~Operation.REPORTED;
            buffer.counter = null;
        }
        return part;
    }

    /** Ends a buffer with a completion of its own, in error if there is a failure. */
    void release(Operation buffer, @Nullable Failure failure) {
        buffer.become(
                Completion.Kind.RELEASE, buffer.flags | Operation.RETIRED | Operation.REPORTED | Operation.RELEASES);
        buffer.failure = failure;
        if (failure == null) {
            buffer.counter = null;
        }
        if (buffer.unfinishedMessages == 0) {
            operations.end(buffer);
        }
    }
}
