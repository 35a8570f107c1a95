package org.fabric.prov.verbs.rxm.link;

import java.util.ArrayDeque;
import org.fabric.prov.verbs.rxm.queue.LinkQueues;
import org.fabric.util.progress.Engine;

/** Gives a turn to the links on which something has changed, and to those that hold requests. Idle links cost nothing. */
public final class LinkScheduler {
    private final Engine engine;
    private final ArrayDeque<Entry> changed = new ArrayDeque<>();
    private final ArrayDeque<Entry> holding = new ArrayDeque<>();

    /** One link's place in the two queues. */
    final class Entry {
        private final LinkQueues queues;
        private final Runnable turn;
        private boolean inChanged;
        private boolean inHolding;

        private Entry(LinkQueues queues, Runnable turn) {
            this.queues = queues;
            this.turn = turn;
        }

        void schedule() {
            if (!inChanged) {
                inChanged = true;
                changed.addLast(this);
                engine.wakeWaiters();
            }
        }

        private void rememberIfHolding() {
            if (!inHolding && queues.heldCount() > 0) {
                inHolding = true;
                holding.addLast(this);
            }
        }
    }

    public LinkScheduler(Engine engine) {
        this.engine = engine;
    }

    /** Returns more than 0 if there was any work. */
    public int run() {
        // Nothing tells a link when the application has made room for its held requests, so every pass tries them.
        for (int left = holding.size(); left > 0; left--) {
            Entry entry = holding.removeFirst();
            entry.inHolding = false;
            if (entry.queues.retryHeld() > 0) {
                entry.schedule();
            }
            entry.rememberIfHolding();
        }
        int work = changed.size();
        for (int left = work; left > 0; left--) {
            Entry entry = changed.removeFirst();
            entry.inChanged = false;
            entry.turn.run();
            entry.rememberIfHolding();
        }
        return work;
    }

    Entry entry(LinkQueues queues, Runnable turn) {
        return new Entry(queues, turn);
    }
}
