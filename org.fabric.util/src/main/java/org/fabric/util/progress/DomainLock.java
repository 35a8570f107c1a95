package org.fabric.util.progress;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import org.fabric.util.libc.Membarrier;
import org.jspecify.annotations.Nullable;

/**
 * A reentrant lock that costs no atomic instruction while only one thread uses it.
 *
 * <p>An atomic instruction waits for all earlier stores, and stores to a ring that another core polls are slow: a plain
 * lock would limit the message rate to one cache miss at a time. So a thread that takes the lock many times in a row
 * gets a {@link Bias}, and then enters by a plain store and a load. Any other thread first revokes the bias, and pays
 * for the fence that both would need.
 */
public sealed class DomainLock permits Engine {
    private static final int MAX_STREAK = 1 << 20;

    /** A bias that has lasted this long has repaid its revocation many times over. */
    static final long LASTING_NANOS = 10_000_000;

    private static final int SPINS = 100;
    private static final VarHandle DEPTH;

    static {
        try {
            DEPTH = MethodHandles.lookup().findVarHandle(Bias.class, "depth", int.class);
        } catch (ReflectiveOperationException e) {
            throw new ExceptionInInitializerError(e);
        }
    }

    private final ReentrantLock shared = new ReentrantLock();
    private final Clock clock;
    private final int minStreak;
    private volatile @Nullable Bias bias;
    private volatile boolean wanted;

    // Guarded by the shared lock.
    private @Nullable Thread lastThread;
    private int streak;
    private int streakForBias;

    /** Creates a lock that is biased after this many uses in a row by one thread. */
    DomainLock(int streakForBias, Clock clock) {
        this.clock = clock;
        minStreak = streakForBias;
        this.streakForBias = streakForBias;
    }

    /** Takes the lock. */
    public final void lock() {
        Bias mine = bias;
        if (mine != null && mine.thread == Thread.currentThread()) {
            int depth = mine.depth;
            DEPTH.setOpaque(mine, depth + 1);
            if (!mine.revoked || depth > 0) {
                return;
            }
            DEPTH.setRelease(mine, 0);
        }
        lockShared();
    }

    /**
     * Takes the lock for a rare look from outside, which must not make the usual user wait longer for its next bias.
     */
    @Internal
    public final void lockAsVisitor() {
        Bias mine = bias;
        if (mine != null && mine.thread == Thread.currentThread()) {
            lock();
            return;
        }
        shared.lock();
        int before = streakForBias;
        revokeAny();
        streakForBias = Math.min(before, streakForBias);
    }

    public final void unlock() {
        Bias mine = bias;
        if (mine == null) {
            unlockShared();
        } else {
            DEPTH.setRelease(mine, mine.depth - 1);
        }
    }

    /** Lets another thread have the lock, if one is spinning for it. It must be held just once. */
    final void giveWay() {
        unlock();
        int spins = 0;
        do {
            Thread.onSpinWait();
        } while (wanted && ++spins < SPINS);
        lock();
    }

    /** For tests. */
    final boolean isBiased() {
        return bias != null;
    }

    private void lockShared() {
        if (!shared.tryLock()) {
            contend();
        }
        revokeAny();
    }

    private void revokeAny() {
        Bias other = bias;
        if (other != null) {
            revoke(other);
        }
    }

    /** The holder is often a waiter that only spins, and gives way much sooner than a parked thread would wake. */
    private void contend() {
        boolean taken = false;
        for (int spins = 0; spins < SPINS && !taken; spins++) {
            wanted = true;
            Thread.onSpinWait();
            taken = !shared.isLocked() && shared.tryLock();
        }
        wanted = false;
        if (!taken) {
            shared.lock();
        }
    }

    private void revoke(Bias other) {
        other.revoked = true;
        // After this, either the owner sees the revocation or we see it inside.
        Membarrier.fenceThreads();
        for (int spins = 0; (int) DEPTH.getAcquire(other) != 0; spins++) {
            if (spins < 1000) {
                Thread.onSpinWait();
            } else {
                LockSupport.parkNanos(10_000);
            }
        }
        bias = null;
        // Threads that take turns soon stop paying for revocations, but rare ones must not add up.
        boolean lasted = clock.nanoTime() - other.grantedNanos >= LASTING_NANOS;
        streakForBias = lasted ? minStreak : Math.min(2 * streakForBias, MAX_STREAK);
    }

    private void unlockShared() {
        Thread current = Thread.currentThread();
        if (current != lastThread) {
            lastThread = current;
            streak = 0;
        }
        if (++streak >= streakForBias && Membarrier.AVAILABLE && shared.getHoldCount() == 1) {
            streak = 0;
            bias = new Bias(current, clock.nanoTime());
        }
        shared.unlock();
    }

    /** One thread's right to enter. Each grant is a new object, so a late store by a former owner harms nobody. */
    private static final class Bias {
        final Thread thread;
        final long grantedNanos;
        int depth;
        volatile boolean revoked;

        Bias(Thread thread, long grantedNanos) {
            this.grantedNanos = grantedNanos;
            this.thread = thread;
        }
    }
}
