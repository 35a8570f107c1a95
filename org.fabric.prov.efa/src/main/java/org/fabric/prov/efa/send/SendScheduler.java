package org.fabric.prov.efa.send;

import java.util.ArrayDeque;
import org.fabric.util.progress.Clock;
import org.fabric.util.progress.Driver;
import org.fabric.util.transfer.IntrusiveList;

/** Resumes the peers that could not go on sending: when the send queue has room again, or after a time. */
public final class SendScheduler {
    private final SendSlots slots;
    private final Clock clock;
    private final ArrayDeque<Entry> awaitingRoom = new ArrayDeque<>();
    private final IntrusiveList<Timer> running = new IntrusiveList<>();
    private boolean resumeDue;

    public SendScheduler(SendSlots slots, Clock clock) {
        this.slots = slots;
        this.clock = clock;
    }

    /** Gives each peer that waits for room one turn, in the order in which they began to wait. */
    public void resumeAwaitingRoom() {
        for (int left = awaitingRoom.size(); left > 0 && !slots.isFull(); left--) {
            Entry entry = awaitingRoom.removeFirst();
            entry.awaitsRoom = false;
            entry.resume.run();
        }
    }

    /** Resumes the waiting peers if one has asked for that, and returns 1 if so. */
    public int progress() {
        if (!resumeDue) {
            return 0;
        }
        resumeDue = false;
        resumeAwaitingRoom();
        return 1;
    }

    /** Runs the timers that are due, and returns their number. */
    public int tick(long nanoTime) {
        int expired = 0;
        Timer timer = running.first();
        while (timer != null) {
            Timer next = timer.node.next();
            if (timer.dueAtNanos - nanoTime <= 0) {
                timer.cancel();
                timer.action.run();
                expired++;
            }
            timer = next;
        }
        return expired;
    }

    /** Returns the time until the first timer is due, or {@link Driver#FOREVER}. */
    public long nanosLeft(long nanoTime) {
        long nanos = Driver.FOREVER;
        for (Timer timer = running.first(); timer != null; timer = timer.node.next()) {
            nanos = Math.min(nanos, Math.max(0, timer.dueAtNanos - nanoTime));
        }
        return nanos;
    }

    /** Returns a timer that is not running. Its action must not cancel the timer of another peer. */
    public Timer timer(Runnable action) {
        return new Timer(action);
    }

    Entry entry(Runnable resume) {
        return new Entry(resume);
    }

    /** One peer's place among those that wait for room. */
    final class Entry {
        private final Runnable resume;
        private boolean awaitsRoom;

        private Entry(Runnable resume) {
            this.resume = resume;
        }

        /** Has the peer resumed after the device has next returned work requests. */
        void awaitRoom() {
            if (!awaitsRoom) {
                awaitsRoom = true;
                awaitingRoom.addLast(this);
            }
        }

        /** Has the peer resumed at the next progress, even if the device has returned nothing. */
        void resumeSoon() {
            awaitRoom();
            resumeDue = true;
        }
    }

    /** Runs an action once, after a time. */
    public final class Timer {
        private final IntrusiveList.Node<Timer> node = new IntrusiveList.Node<>(this);
        private final Runnable action;
        private long dueAtNanos;

        private Timer(Runnable action) {
            this.action = action;
        }

        public boolean isRunning() {
            return node.isLinked();
        }

        /** Starts a timer that is not running. */
        public void start(long nanos) {
            dueAtNanos = clock.nanoTime() + nanos;
            running.addLast(node);
        }

        public void cancel() {
            node.unlink();
        }
    }
}
