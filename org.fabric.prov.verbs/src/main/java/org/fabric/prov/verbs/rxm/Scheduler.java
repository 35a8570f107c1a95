package org.fabric.prov.verbs.rxm;

import java.util.ArrayDeque;
import org.fabric.util.endpoint.TransportHost;

/**
 * Visits the links on which something has changed, and those that hold requests back, so that idle ones cost nothing.
 */
final class Scheduler {
    private final TransportHost host;
    private final ArrayDeque<RxmLink> changed = new ArrayDeque<>();
    private final ArrayDeque<RxmLink> blocked = new ArrayDeque<>();

    Scheduler(TransportHost host) {
        this.host = host;
    }

    void add(RxmLink link) {
        link.scheduled = true;
        changed.addLast(link);
        host.engine().wakeWaiters();
    }

    /** Returns more than 0 if there was any work. */
    int run() {
        // Nothing says when the application has made room, so every pass asks.
        for (int left = blocked.size(); left > 0; left--) {
            RxmLink link = blocked.removeFirst();
            link.blocked = false;
            if (link.retryHeld() > 0) {
                link.schedule();
            }
            keepIfBlocked(link);
        }
        int work = changed.size();
        for (int left = work; left > 0; left--) {
            RxmLink link = changed.removeFirst();
            link.scheduled = false;
            link.outbox.pump();
            keepIfBlocked(link);
            if (link.refused) {
                link.refused = false;
                host.eased();
            }
        }
        return work;
    }

    private void keepIfBlocked(RxmLink link) {
        if (!link.blocked && link.heldCount() > 0) {
            link.blocked = true;
            blocked.addLast(link);
        }
    }
}
