package org.fabric.util.queue;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import org.fabric.api.CompletionHandler;
import org.fabric.api.CompletionQueue;
import org.fabric.api.FabricException;
import org.fabric.util.lifecycle.Resource;
import org.fabric.util.progress.Engine;
import org.jspecify.annotations.Nullable;

/** A linked completion queue. It can always take an entry; its capacity only tells producers when to hold back. */
public final class ToolkitCompletionQueue extends Resource implements CompletionQueue {
    private static final long NOT_REFUSED = -1;

    private final int capacity;
    private @Nullable QueueEntry head;
    private @Nullable QueueEntry tail;
    private int size;
    private boolean refused;
    private boolean signaled;

    /** How often back-pressure has eased. */
    private long easings;

    /**
     * That number as of each thread's oldest unanswered refusal, so that no waiter can use up the easing that another
     * is owed.
     */
    private @Nullable ThreadLocal<long[]> easingsAtRefusal;

    public ToolkitCompletionQueue(Engine engine, int capacity) {
        super(engine, "completion queue");
        if (capacity < 1) {
            throw FabricException.invalid("a completion queue's capacity must be at least 1, not %d", capacity);
        }
        this.capacity = capacity;
    }

    /** Returns whether producers must hold back. The engine's lock must be held. */
    public boolean isFull() {
        return size >= capacity;
    }

    /** Returns whether a new operation may start. If not, waits end once there is room. The lock must be held. */
    public boolean admits() {
        if (size < capacity) {
            return true;
        }
        refused = true;
        return false;
    }

    /** Appends a completion. The engine's lock must be held. */
    public void add(QueueEntry entry) {
        if (tail == null) {
            head = entry;
        } else {
            tail.nextInQueue = entry;
        }
        tail = entry;
        size++;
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
        QueueEntry first;
        engine.lock();
        try {
            advance();
            first = limit > 0 ? take() : null;
        } finally {
            engine.unlock();
        }
        return first == null ? 0 : handOver(first, handler, limit);
    }

    @Override
    public int await(CompletionHandler handler, Duration timeout) throws InterruptedException {
        requireNonNull(handler);
        long timeoutNanos = Engine.nanos(timeout);
        long start = engine.clock().nanoTime();
        QueueEntry first;
        engine.lock();
        try {
            long[] refusal = easingsAtRefusal == null ? null : easingsAtRefusal.get();
            long known = refusal == null || refusal[0] == NOT_REFUSED ? easings : refusal[0];
            do {
                advance();
                first = take();
            } while (first == null && easings == known && !signaled && engine.idle(start, timeoutNanos));
            signaled &= first != null;
            if (refusal != null && easings != known) {
                refusal[0] = NOT_REFUSED;
            }
        } finally {
            engine.unlock();
        }
        return first == null ? 0 : handOver(first, handler, capacity);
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
        // The entries stay, to be drained.
    }

    private void advance() {
        if (!isReleased()) {
            engine.progress();
            if (head == null) {
                engine.lookAgain();
            }
        } else if (head == null) {
            throw closedException();
        }
    }

    /** Takes entries one at a time, so that the handler runs without the lock and an exception loses none. */
    private int handOver(QueueEntry first, CompletionHandler handler, int limit) {
        int count = 0;
        QueueEntry entry = first;
        while (entry != null) {
            boolean more = false;
            try {
                handler.onCompletion(entry);
                more = ++count < limit;
            } finally {
                entry = exchange(entry, more);
            }
        }
        return count;
    }

    private @Nullable QueueEntry exchange(QueueEntry read, boolean more) {
        engine.lock();
        try {
            read.recycle();
            return more ? take() : null;
        } finally {
            engine.unlock();
        }
    }

    private @Nullable QueueEntry take() {
        QueueEntry entry = head;
        if (entry != null) {
            head = entry.nextInQueue;
            entry.nextInQueue = null;
            if (head == null) {
                tail = null;
            }
            if (size-- == capacity) {
                // What a full queue held back can move again.
                easings += refused ? 1 : 0;
                refused = false;
                engine.wakeWaiters();
            }
        }
        return entry;
    }
}
