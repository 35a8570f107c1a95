package org.fabric.util.progress;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import org.fabric.stress.StartingLine;
import org.fabric.stress.StoreBuffer;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.I_Result;

/**
 * The owner of a bias keeps entering the lock while another thread revokes the bias. The owner enters by a store and a
 * load with no fence between them, so only the revoker's {@code membarrier} keeps both from being inside at once.
 */
@JCStressTest
@Outcome(id = "0", expect = ACCEPTABLE, desc = "Every increment counted.")
@Outcome(expect = FORBIDDEN, desc = "Both threads were inside the lock, and increments were lost.")
@State
public class DomainLockStress {
    private static final int MOST_ENTRIES = 200;

    private final DomainLock lock = new DomainLock(1, Clock.SYSTEM);
    private final StartingLine start = new StartingLine();
    private volatile boolean revoked;
    private int entries;
    private int guarded;

    @Actor
    public void owner() {
        // This gains the bias.
        increment();
        start.await();
        int count = 1;
        while (count < MOST_ENTRIES && !revoked) {
            StoreBuffer.stall();
            increment();
            count++;
        }
        entries = count;
    }

    @Actor
    public void revoker() {
        start.await();
        increment();
        revoked = true;
    }

    @Arbiter
    public void lostIncrements(I_Result result) {
        result.r1 = entries + 1 - guarded;
    }

    private void increment() {
        lock.lock();
        try {
            guarded++;
        } finally {
            lock.unlock();
        }
    }
}
