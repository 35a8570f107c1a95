package org.fabric.util.progress;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/**
 * The threads that sleep in a domain's waits. One at a time, the leader, sleeps on the descriptors; the others park
 * until it wakes. Every method needs the domain's lock, held just once, and those that sleep let go of it meanwhile.
 */
final class Sleepers {
    private final DomainLock lock;
    private final Descriptors descriptors;
    private final List<Thread> followers = new ArrayList<>();
    private boolean hasLeader;
    private boolean wakeNeeded;

    Sleepers(DomainLock lock, Descriptors descriptors) {
        this.lock = lock;
        this.descriptors = descriptors;
    }

    boolean hasLeader() {
        return hasLeader;
    }

    void lead(long maxNanos) {
        hasLeader = true;
        wakeNeeded = true;
        lock.unlock();
        try {
            descriptors.sleep(maxNanos);
        } finally {
            lock.lock();
            hasLeader = false;
            wakeNeeded = false;
            for (int i = 0; i < followers.size(); i++) {
                LockSupport.unpark(followers.get(i));
            }
        }
    }

    void follow(long maxNanos) {
        followers.add(Thread.currentThread());
        lock.unlock();
        LockSupport.parkNanos(this, maxNanos);
        lock.lock();
        followers.remove(Thread.currentThread());
    }

    /** Wakes the leader, who wakes the others. */
    void wake() {
        if (wakeNeeded) {
            wakeNeeded = false;
            descriptors.wake();
        }
    }

    /** Returns once nobody sleeps on the descriptors. */
    void wakeAndAwaitLeader() {
        while (hasLeader) {
            wake();
            lock.unlock();
            LockSupport.parkNanos(10_000);
            lock.lock();
        }
    }
}
