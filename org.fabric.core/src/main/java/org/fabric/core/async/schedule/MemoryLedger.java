package org.fabric.core.async.schedule;

import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.concurrent.locks.Lock;
import java.util.function.BiConsumer;
import java.util.function.LongSupplier;
import org.fabric.api.Peer;

/**
 * Bounds the memory that peers can make an endpoint keep. It has two budgets of the same size.
 *
 * <ul>
 *   <li><i>Unsent</i> bytes are replies, and the transmits of stages beyond their peer's limit. They can be neither
 *       refused nor dropped, so while their budget is spent the endpoint runs no stage or handler that could add more.
 *   <li><i>Held</i> bytes are requests that have no answer yet. While their budget is spent, large requests stay with
 *       their clients.
 * </ul>
 *
 * Peers that have stalled could keep a budget spent for good, so they are evicted once others have to wait for it. A peer
 * that only trickles is as bad, so it must move half of what is kept for it, or 64 MiB, in every three seconds. All
 * methods need the lock held.
 */
public final class MemoryLedger {
    /** How long a peer may move too little before it counts as stalled. */
    static final long PATIENCE_NANOS = 3_000_000_000L;

    private static final long ENOUGH_BYTES = 64 << 20;

    /** Stages and handlers that are running can still add unsent bytes. They are refused at this multiple of the budget. */
    private static final int HARD_LIMIT_FACTOR = 2;

    private final Lock lock;
    private final long budget;
    private final LongSupplier clock;
    private final Executor timer;
    private final BiConsumer<Peer, String> evict;
    private final Runnable onRelief;

    /** The accounts whose memory comes back only if their peer does its part. */
    private final Set<Account> debtors = new LinkedHashSet<>();

    private long unsent;
    private long held;
    private boolean stagesWait;
    private boolean requestsWait;
    private boolean sweeping;
    private boolean closed;

    /**
     * Creates a ledger.
     *
     * @param timer runs the next look for stalled peers, after a pause
     * @param evict takes a peer and the reason
     * @param onRelief is told when stages may run again
     */
    public MemoryLedger(
            Lock lock,
            long budget,
            LongSupplier clock,
            Executor timer,
            BiConsumer<Peer, String> evict,
            Runnable onRelief) {
        this.lock = lock;
        this.budget = budget;
        this.clock = clock;
        this.timer = timer;
        this.evict = evict;
        this.onRelief = onRelief;
    }

    public Account open(Peer peer) {
        return new Account(peer);
    }

    /** Returns whether a stage or a handler may run now. If not, it counts as waiting. */
    public boolean admitsStage() {
        if (unsent < budget || closed) {
            return true;
        }
        stagesWait = true;
        startSweeping();
        return false;
    }

    /** Returns whether another request may be held now. If not, it counts as waiting. */
    public boolean admitsRequest() {
        if (held < budget) {
            return true;
        }
        requestsWait = true;
        startSweeping();
        return false;
    }

    /** Lets the last stages run, whatever is still charged. */
    public void close() {
        closed = true;
    }

    /** Returns whether more unsent bytes may be added, before the heap is in danger. */
    public boolean admitsUnsent() {
        return unsent < HARD_LIMIT_FACTOR * budget;
    }

    /** Evicts stalled peers, those with the most memory first, until what others wait for is on its way back. */
    private void sweep() {
        long now = clock.getAsLong();
        long unsentToFree = stagesWait ? unsent - budget + 1 : 0;
        long heldToFree = requestsWait ? held - budget + 1 : 0;
        List<Account> stalled = debtors.stream()
                .filter(account -> now - account.lastProgressNanos >= PATIENCE_NANOS)
                .sorted(Comparator.comparingLong(Account::total).reversed())
                .toList();
        for (Account account : stalled) {
            if ((unsentToFree > 0 && account.unsent > 0) || (heldToFree > 0 && account.held > 0)) {
                // A shared copy comes back only when all of its peers have let go.
                unsentToFree -= account.unsent - account.shared;
                heldToFree -= account.held;
                evict.accept(account.peer, "it has stalled with " + account.total() + " bytes that others wait for");
            }
        }
    }

    private void startSweeping() {
        if (!sweeping) {
            timer.execute(this::onTimer);
            sweeping = true;
        }
    }

    private void onTimer() {
        lock.lock();
        try {
            sweeping = false;
            if ((stagesWait || requestsWait) && !closed) {
                startSweeping();
                sweep();
            }
        } finally {
            lock.unlock();
        }
    }

    /** What is kept for one peer. A negative amount is a refund. */
    public final class Account {
        private final Peer peer;
        private long unsent;

        /** The part of the unsent bytes that is in shared copies. */
        private long shared;

        private long held;
        private int awaited;
        private boolean isDebtor;
        private long lastProgressNanos;
        private long movedSince;

        private Account(Peer peer) {
            this.peer = peer;
        }

        public long unsent() {
            return unsent;
        }

        public long held() {
            return held;
        }

        public void addUnsent(long bytes) {
            charge(bytes, bytes);
        }

        /** Counts a shared copy as unsent. It counts in full for this peer, which can keep it alive by itself. */
        void addShared(SharedCopy copy) {
            shared += copy.bytes;
            charge(copy.bytes, copy.holders++ == 0 ? copy.bytes : 0);
        }

        void refundShared(SharedCopy copy) {
            shared -= copy.bytes;
            charge(-copy.bytes, --copy.holders == 0 ? -copy.bytes : 0);
        }

        public void addHeld(long bytes) {
            held += bytes;
            MemoryLedger.this.held += bytes;
            requestsWait &= MemoryLedger.this.held >= budget;
        }

        /** Counts held requests whose bytes the peer has yet to send. */
        public void addAwaited(int requests) {
            awaited += requests;
            updateDebt();
        }

        /** Notes that the peer has taken or sent some bytes. */
        public void noteProgress(long bytes) {
            movedSince += bytes;
            if (isDebtor && movedSince >= Math.min(total() / 2, ENOUGH_BYTES)) {
                restartPatience();
            }
        }

        private void charge(long toPeer, long toBudget) {
            unsent += toPeer;
            MemoryLedger.this.unsent += toBudget;
            updateDebt();
            if (stagesWait && MemoryLedger.this.unsent < budget) {
                stagesWait = false;
                onRelief.run();
            }
        }

        private void restartPatience() {
            lastProgressNanos = clock.getAsLong();
            movedSince = 0;
        }

        private long total() {
            return unsent + held;
        }

        private void updateDebt() {
            if (isDebtor == (unsent > 0 || awaited > 0)) {
                return;
            }
            isDebtor = !isDebtor;
            if (isDebtor) {
                debtors.add(this);
                restartPatience();
            } else {
                debtors.remove(this);
            }
        }
    }
}
