package org.fabric.core.async.transmit;

import static java.util.Objects.requireNonNull;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.Lock;
import java.util.function.Supplier;
import org.fabric.api.ClosedException;
import org.fabric.api.Completion;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.Peer;
import org.fabric.core.async.progress.Progress;
import org.fabric.core.async.schedule.Scheduler;
import org.fabric.core.async.schedule.SharedCopy;
import org.jspecify.annotations.Nullable;

/** Starts transmits on the caller's thread, and ends them. */
public final class Transmitter {
    private final Lock lock;
    private final Scheduler scheduler;
    private final Progress progress;
    private final DeliveryFailures failures;
    private volatile boolean used;

    public Transmitter(Lock lock, Scheduler scheduler, Progress progress, DeliveryFailures failures) {
        this.lock = lock;
        this.scheduler = scheduler;
        this.progress = progress;
        this.failures = failures;
    }

    /** Returns whether the application has ever started a transmit. */
    public boolean wasUsed() {
        return used;
    }

    /**
     * Starts a send, write or atomic, whose failure closing may have to report.
     *
     * @param copiedBytes the size of the array that the work makes
     * @param work is called once there is room, and outside the lock
     */
    public <T extends @Nullable Object> CompletableFuture<T> deliver(
            Peer peer, long copiedBytes, Supplier<Work<T>> work) {
        return submit(new Transmit<>(progress, this, peer, copiedBytes, true), Long.MAX_VALUE, work);
    }

    /** Starts a read, whose failure loses nothing. The parameters are those of {@link #deliver}. */
    public <T extends @Nullable Object> CompletableFuture<T> read(Peer peer, long copiedBytes, Supplier<Work<T>> work) {
        return submit(new Transmit<>(progress, this, peer, copiedBytes, false), Long.MAX_VALUE, work);
    }

    /**
     * Starts a send only if the endpoint accepts it at once, and otherwise returns null. The work runs under the lock and
     * before this returns, so it may use the caller's array, and memory that such sends share.
     */
    public @Nullable CompletableFuture<Void> tryDeliver(Peer peer, long copiedBytes, Work<Void> work) {
        Transmit<Void> transmit = new Transmit<>(progress, this, peer, copiedBytes, true);
        transmit.work = work;
        noteUse();
        lock.lock();
        try {
            return scheduler.tryPost(transmit) ? transmit : null;
        } catch (FabricException e) {
            return reject(transmit, e);
        } finally {
            lock.unlock();
        }
    }

    /** Starts a send of a shared copy, which waits for room for at most this long. */
    Transmit<Void> deliverWithin(long maxWaitNanos, Peer peer, SharedCopy copy, Work<Void> work) {
        Transmit<Void> transmit = new Transmit<>(progress, this, peer, copy.bytes, true);
        transmit.share(copy);
        return submit(transmit, maxWaitNanos, () -> work);
    }

    /** Returns whether a transmit to a peer would start without waiting. */
    boolean hasRoom(Peer peer, long copiedBytes) {
        lock.lock();
        try {
            return scheduler.hasRoomInTurn(peer, copiedBytes);
        } finally {
            lock.unlock();
        }
    }

    /** The lock must be held. */
    <T extends @Nullable Object> void onCompletion(Transmit<T> transmit, Completion completion) {
        if (!scheduler.acceptCompletion(transmit)) {
            return;
        }
        ErrorCode error = completion.error();
        if (error == null) {
            scheduler.end(transmit, requireNonNull(transmit.work).result(), null);
            transmit.work = null;
        } else {
            fail(transmit, new FabricException(error, completion.errorMessage()));
        }
    }

    /** Takes a transmit back unless it is posted. With a reason, it then counts as lost. */
    boolean withdraw(Transmit<?> transmit, @Nullable Throwable reason) {
        lock.lock();
        try {
            boolean withdrawn = scheduler.withdraw(transmit);
            if (withdrawn) {
                transmit.work = null;
            }
            if (withdrawn && reason != null) {
                noteFailure(transmit, new FabricException(ErrorCode.CANCELED, "given up before it began: " + reason));
            }
            return withdrawn;
        } finally {
            lock.unlock();
        }
    }

    /** Ends a transmit that its caller has got. The lock must be held. */
    void fail(Transmit<?> transmit, RuntimeException failure) {
        noteFailure(transmit, failure);
        scheduler.end(transmit, null, failure);
    }

    private <T extends @Nullable Object> Transmit<T> submit(
            Transmit<T> transmit, long maxWaitNanos, Supplier<Work<T>> work) {
        noteUse();
        try {
            locked(() -> scheduler.admit(transmit, maxWaitNanos));
            prepare(transmit, work);
            locked(() -> scheduler.post(transmit));
            return transmit;
        } catch (FabricException e) {
            return reject(transmit, e);
        }
    }

    private <T extends @Nullable Object> void prepare(Transmit<T> transmit, Supplier<Work<T>> work) {
        try {
            transmit.work = work.get();
        } catch (RuntimeException | Error e) {
            locked(() -> scheduler.dismiss(transmit));
            throw e;
        }
    }

    /** Fails a transmit that its caller has not got yet, and which therefore has no stage. */
    private <T extends @Nullable Object> Transmit<T> reject(Transmit<T> transmit, FabricException failure) {
        noteFailure(transmit, failure);
        transmit.settle(null, failure);
        return transmit;
    }

    private void noteFailure(Transmit<?> transmit, RuntimeException failure) {
        transmit.work = null;
        // A call on a closed endpoint has accepted nothing.
        if (!(failure instanceof ClosedException)) {
            transmit.countAsLost(failures, failure);
        }
    }

    private void noteUse() {
        if (!used) {
            used = true;
        }
    }

    private void locked(Runnable action) {
        lock.lock();
        try {
            action.run();
        } finally {
            lock.unlock();
        }
    }
}
