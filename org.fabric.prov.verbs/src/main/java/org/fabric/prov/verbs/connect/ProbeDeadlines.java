package org.fabric.prov.verbs.connect;

import static java.util.Objects.requireNonNull;

import org.fabric.util.progress.Clock;
import org.fabric.util.progress.Driver;
import org.fabric.util.progress.Timer;
import org.fabric.util.transfer.IntrusiveList;

/** The times by which the probes of a domain's connections must have been answered, the earliest first. */
final class ProbeDeadlines implements Timer {
    private final Clock clock;
    private final Runnable drainCompletions;
    private final IntrusiveList<Deadline> running = new IntrusiveList<>();

    /** One connection's deadline, which is used again for each of its probes. */
    final class Deadline {
        private final IntrusiveList.Node<Deadline> node = new IntrusiveList.Node<>(this);
        private final Runnable onExpiry;
        private long dueNanos;

        private Deadline(Runnable onExpiry) {
            this.onExpiry = onExpiry;
        }

        /** Starts it, unless it is running. Most paths have the same time-out, so its place is nearly always the last. */
        void start(long nanos) {
            if (node.isLinked()) {
                return;
            }
            dueNanos = clock.nanoTime() + nanos;
            Deadline earlier = running.last();
            while (earlier != null && earlier.dueNanos - dueNanos > 0) {
                earlier = earlier.node.previous();
            }
            if (earlier == null) {
                running.addFirst(node);
            } else {
                node.linkAfter(earlier.node);
            }
        }

        void cancel() {
            node.unlink();
        }
    }

    ProbeDeadlines(Clock clock, Runnable drainCompletions) {
        this.clock = clock;
        this.drainCompletions = drainCompletions;
    }

    Deadline newDeadline(Runnable onExpiry) {
        return new Deadline(onExpiry);
    }

    @Override
    public long nanosLeft(long nanoTime) {
        Deadline first = running.first();
        return first == null ? Driver.FOREVER : Math.max(0, first.dueNanos - nanoTime);
    }

    @Override
    public int tick(long nanoTime) {
        if (nanosLeft(nanoTime) > 0) {
            return 0;
        }
        // The answers may be waiting, as they are where the application has not polled for a while.
        drainCompletions.run();
        while (nanosLeft(nanoTime) == 0) {
            requireNonNull(running.pollFirst()).onExpiry.run();
        }
        return 1;
    }
}
