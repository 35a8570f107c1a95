package org.fabric.util.queue;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import org.fabric.api.CompletionHandler;
import org.fabric.api.CompletionQueue;
import org.fabric.api.FabricException;
import org.fabric.util.progress.Engine;
import org.jspecify.annotations.Nullable;

/** A completion queue. It can always take a completion; its capacity only tells producers when to hold back. */
public final class ToolkitCompletionQueue extends Member implements CompletionQueue {
    private static final long NOT_REFUSED = -1;

    private final int capacity;
    private final CompletionRing ring = new CompletionRing();
    private final UnreadEvents events;
    private long announcedEvents;
    private boolean refused;
    private boolean signaled;

    /** How often back-pressure has eased. */
    private long easings;

    /**
     * That number as of each thread's oldest unanswered refusal, so that no waiter can use up the easing that another
     * is owed.
     */
    private @Nullable ThreadLocal<long[]> easingsAtRefusal;

    public ToolkitCompletionQueue(Engine engine, int capacity, UnreadEvents events) {
        super(engine, "completion queue");
        if (capacity < 1) {
            throw FabricException.invalid("a completion queue's capacity must be at least 1, not %d", capacity);
        }
        this.capacity = capacity;
        this.events = events;
    }

    /** Returns whether producers must hold back. The engine's lock must be held. */
    public boolean isFull() {
        return ring.size() >= capacity;
    }

    /** Returns whether a new operation may start. If not, waits end once there is room. The lock must be held. */
    public boolean admits() {
        if (ring.size() < capacity) {
            return true;
        }
        refused = true;
        return false;
    }

    /** Appends a completion, for the caller to fill. The engine's lock must be held. */
    public CompletionSlot append() {
        return ring.append();
    }

    /**
     * Appends completions that stay where they are, in a ring whose length is a power of two. Their lender leaves those elements
     * alone while they are unread, and the completions themselves until they are free. The engine's lock must be held.
     */
    public void borrow(QueuedCompletion[] lent, int first, int count) {
        ring.appendRun(lent, first, count);
    }

    /** Returns how many completions wait to be read. The engine's lock must be held. */
    public int unread() {
        return ring.size();
    }

    /** Keeps slots that have been read from holding on to an endpoint that has closed, or a ring that it has dropped. The lock must be held. */
    public void forgetProducers() {
        ring.renewWhenEmpty();
    }

    /** Notes that this thread was refused, so that its next wait ends once that has eased. The lock must be held. */
    public void noteRefusal() {
        if (easingsAtRefusal == null) {
            easingsAtRefusal = ThreadLocal.withInitial(() -> new long[] {NOT_REFUSED});
        }
        long[] mark = easingsAtRefusal.get();
        if (mark[0] == NOT_REFUSED) {
            mark[0] = easings;
        }
    }

    /** Ends waits, since a refused operation may now be accepted. The engine's lock must be held. */
    public void ease() {
        easings++;
    }

    @Override
    public int poll(CompletionHandler handler) {
        return poll(handler, capacity);
    }

    @Override
    public int poll(CompletionHandler handler, int limit) {
        requireNonNull(handler);
        if (limit < 0) {
            throw FabricException.invalid("cannot poll for %d completions", limit);
        }
        QueuedCompletion first;
        int ready;
        engine.lock();
        try {
            advance();
            ready = Math.min(ring.size(), limit);
            if (ready == 0) {
                return 0;
            }
            first = take();
        } finally {
            engine.unlock();
        }
        return handOver(first, handler, ready);
    }

    @Override
    public int await(CompletionHandler handler, Duration timeout) throws InterruptedException {
        requireNonNull(handler);
        requireNonNull(timeout);
        QueuedCompletion first;
        int ready;
        engine.lock();
        try {
            waitForCompletion(timeout);
            ready = Math.min(ring.size(), capacity);
            if (ready == 0) {
                signaled = false;
                announcedEvents = events.changes();
                return 0;
            }
            first = take();
        } finally {
            engine.unlock();
        }
        return handOver(first, handler, ready);
    }

    @Override
    public void signal() {
        engine.lock();
        try {
            signaled = true;
            ease();
            engine.wakeWaiters();
        } finally {
            engine.unlock();
        }
    }

    @Override
    protected void release(String reason) {
        // The completions stay, to be drained.
    }

    @Override
    boolean hasUnread() {
        return ring.size() > 0;
    }

    @Override
    long changes() {
        return easings;
    }

    private void advance() {
        if (!isReleased()) {
            engine.progress(ring.size() == 0);
        } else if (ring.size() == 0) {
            throw closedException();
        }
    }

    /** Also returns on a signal or an event, when the time has run out, or when back-pressure has eased. */
    private void waitForCompletion(Duration timeout) throws InterruptedException {
        long[] refusal = easingsAtRefusal == null ? null : easingsAtRefusal.get();
        long known = refusal == null || refusal[0] == NOT_REFUSED ? easings : refusal[0];
        long knownEvents = announcedEvents;
        advance();
        if (mustWait(known, knownEvents)) {
            long timeoutNanos = Engine.nanos(timeout);
            long start = engine.clock().nanoTime();
            while (mustWait(known, knownEvents) && engine.idle(start, timeoutNanos)) {
                advance();
            }
        }
        if (refusal != null && easings != known) {
            refusal[0] = NOT_REFUSED;
        }
    }

    private boolean mustWait(long knownEasings, long knownEvents) {
        return ring.size() == 0 && easings == knownEasings && !signaled && !events.haveChangedSince(knownEvents);
    }

    /** The loop has a method of its own, so that the JIT does not compile it as part of a poll that has been idle so far. */
    private int handOver(QueuedCompletion first, CompletionHandler handler, int limit) {
        first.passTo(handler);
        return limit == 1 ? 1 : 1 + handOverMore(handler, limit - 1);
    }

    /**
     * Takes completions one at a time. A batch would be lost to a handler that throws, and kept from other pollers by
     * one that blocks or polls.
     */
    private int handOverMore(CompletionHandler handler, int limit) {
        int count = 0;
        while (count != limit) {
            QueuedCompletion slot;
            engine.lock();
            try {
                if (ring.size() == 0) {
                    break;
                }
                slot = take();
            } finally {
                engine.unlock();
            }
            slot.passTo(handler);
            count++;
        }
        return count;
    }

    private QueuedCompletion take() {
        if (ring.size() == capacity) {
            stopBeingFull();
        }
        return ring.take();
    }

    /** What a full queue held back can move again. */
    private void stopBeingFull() {
        easings += refused ? 1 : 0;
        refused = false;
        engine.wakeWaiters();
    }
}
