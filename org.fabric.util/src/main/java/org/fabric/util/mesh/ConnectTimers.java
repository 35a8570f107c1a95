package org.fabric.util.mesh;

import static java.util.Objects.requireNonNull;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.fabric.util.progress.Clock;
import org.fabric.util.progress.Driver;
import org.fabric.util.progress.ResponseDeadline;

/**
 * Times the links that are connecting: each has a deadline, and a pause before it dials again. They are sorted by when
 * they next need attention, so a tick looks only at those that are due.
 */
final class ConnectTimers {
    private static final long FIRST_PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(10);
    private static final long LONGEST_PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

    private final Clock clock;
    private final long connectNanos;
    private final Map<Link, Timer> timers = new LinkedHashMap<>();
    /** The timers that are not suspended. */
    private final NavigableSet<Timer> running = new TreeSet<>(ConnectTimers::compare);

    private long started;

    private static final class Timer {
        final Link link;
        final long number;
        final ResponseDeadline deadline;
        long dueNanos;
        long pauseNanos;
        long redialNanos;
        long suspendedNanos;

        Timer(Link link, long number, ResponseDeadline deadline) {
            this.link = link;
            this.number = number;
            this.deadline = deadline;
        }
    }

    ConnectTimers(Clock clock, long connectNanos) {
        this.clock = clock;
        this.connectNanos = connectNanos;
    }

    void start(Link link) {
        Timer timer = new Timer(link, started++, new ResponseDeadline(connectNanos, clock.nanoTime()));
        timers.put(link, timer);
        schedule(timer);
    }

    void stop(Link link) {
        Timer timer = timers.remove(link);
        if (timer != null) {
            running.remove(timer);
        }
    }

    /** Stops counting time against a link's deadline. */
    void suspend(Link link) {
        Timer timer = timers.get(link);
        if (timer != null && running.remove(timer)) {
            timer.suspendedNanos = clock.nanoTime();
        }
    }

    /** Counts time against a link's deadline again, if that was suspended. */
    void resume(Link link) {
        Timer timer = timers.get(link);
        if (timer != null && !running.contains(timer)) {
            timer.deadline.extend(clock.nanoTime() - timer.suspendedNanos);
            schedule(timer);
        }
    }

    /** Starts the pause of a link that has been deferred. Each pause is twice as long as the last, up to a limit. */
    void backOff(Link link) {
        resume(link);
        Timer timer = requireNonNull(timers.get(link));
        timer.pauseNanos = Math.min(LONGEST_PAUSE_NANOS, Math.max(FIRST_PAUSE_NANOS, 2 * timer.pauseNanos));
        timer.redialNanos = clock.nanoTime() + timer.pauseNanos;
        schedule(timer);
    }

    /** Returns a view of the links that are connecting, the oldest first. */
    Set<Link> links() {
        return timers.keySet();
    }

    /** Hands each link that is due to one of two actions, and returns how many were due. An overdue link must end. */
    int tick(long nanoTime, Consumer<Link> overdue, Consumer<Link> redial) {
        int due = 0;
        for (; nanosLeft(nanoTime) == 0; due++) {
            Timer timer = running.first();
            if (timer.deadline.hasRunOut(nanoTime)) {
                stop(timer.link);
                overdue.accept(timer.link);
            } else if (timer.link.state == LinkState.DEFERRED && nanoTime - timer.redialNanos >= 0) {
                schedule(timer, timer.deadline.endNanos());
                redial.accept(timer.link);
            } else {
                schedule(timer);
            }
        }
        return due;
    }

    long nanosLeft(long nanoTime) {
        return running.isEmpty() ? Driver.FOREVER : Math.max(0, running.first().dueNanos - nanoTime);
    }

    private void schedule(Timer timer) {
        long end = timer.deadline.endNanos();
        boolean pauseEndsFirst = timer.link.state == LinkState.DEFERRED && timer.redialNanos - end < 0;
        schedule(timer, pauseEndsFirst ? timer.redialNanos : end);
    }

    private void schedule(Timer timer, long dueNanos) {
        running.remove(timer);
        timer.dueNanos = dueNanos;
        running.add(timer);
    }

    private static int compare(Timer first, Timer second) {
        return first.dueNanos != second.dueNanos
                ? Long.signum(first.dueNanos - second.dueNanos)
                : Long.compare(first.number, second.number);
    }
}
