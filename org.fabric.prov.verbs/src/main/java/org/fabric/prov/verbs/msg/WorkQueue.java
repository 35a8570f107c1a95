package org.fabric.prov.verbs.msg;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Queue;
import java.util.function.IntFunction;

/** The requests in one queue of a pair, which end in the order of their posting. */
final class WorkQueue {
    private final IntFunction<Work> factory;
    private final Queue<Work> posted = new ArrayDeque<>();
    private final Deque<Work> spare = new ArrayDeque<>();
    private int made;

    WorkQueue(IntFunction<Work> factory) {
        this.factory = factory;
    }

    /** Returns a request to fill in. It counts only once it is {@link #posted()}. */
    Work next(Work.Kind kind, long length) {
        if (spare.isEmpty()) {
            spare.push(factory.apply(made++));
        }
        Work work = spare.getFirst();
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

    /** Takes the oldest request out. It is valid until the {@link #next}. */
    Work takeOldest() {
        Work work = posted.remove();
        spare.push(work);
        return work;
    }

    /** Takes out a request that has failed. Those that the device has flushed before it stay. */
    Work take(int id) {
        Work work = posted.stream().filter(each -> each.id == id).findFirst().orElseThrow();
        posted.remove(work);
        spare.push(work);
        return work;
    }
}
