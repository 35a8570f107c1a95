package org.fabric.prov.verbs.msg;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Queue;
import java.util.function.IntFunction;

/** The requests in one queue of a pair, which end in the order of their posting. */
final class WorkQueue {
    private final IntFunction<WorkRequest> factory;
    private final Queue<WorkRequest> posted = new ArrayDeque<>();
    private final Deque<WorkRequest> spare = new ArrayDeque<>();
    private int made;

    WorkQueue(IntFunction<WorkRequest> factory) {
        this.factory = factory;
    }

    /** Returns a request to fill in. It counts only once it is {@link #posted()}. */
    WorkRequest next(WorkRequest.Kind kind, long length) {
        if (spare.isEmpty()) {
            spare.push(factory.apply(made++));
        }
        WorkRequest work = spare.getFirst();
        work.kind = kind;
        work.length = (int) length;
        return work;
    }

    void posted() {
        posted.add(spare.pop());
    }

    boolean isEmpty() {
        return posted.isEmpty();
    }

    /** Takes the oldest request out. It stays valid until {@link #next} is called. */
    WorkRequest takeOldest() {
        WorkRequest work = posted.remove();
        spare.push(work);
        return work;
    }

    /** Takes out a request that has failed. Those that the device has flushed before it stay. */
    WorkRequest take(int id) {
        WorkRequest work =
                posted.stream().filter(each -> each.id == id).findFirst().orElseThrow();
        posted.remove(work);
        spare.push(work);
        return work;
    }
}
