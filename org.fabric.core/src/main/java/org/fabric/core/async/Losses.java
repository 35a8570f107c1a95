package org.fabric.core.async;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.jspecify.annotations.Nullable;

/** The failures that no future may have shown the application: faults, and transmits that the close must report. */
final class Losses {
    private static final int MAX_FAULTS = 1024;

    private final ArrayDeque<FabricException> faults = new ArrayDeque<>();
    private final ArrayDeque<FaultFuture> listeners = new ArrayDeque<>();
    private final long lingerNanos;

    private boolean closing;
    private @Nullable FabricException end;

    // The latest failure before the close, or the first during it.
    private @Nullable Transmit<?> failedTransmit;
    private @Nullable RuntimeException failure;
    private long failedNanos;
    private int lost;

    Losses(long lingerNanos) {
        this.lingerNanos = lingerNanos;
    }

    synchronized void failed(@Nullable Transmit<?> transmit, RuntimeException cause) {
        if (!closing) {
            failedTransmit = transmit;
            failure = cause;
            failedNanos = System.nanoTime();
        } else if (lost++ == 0) {
            failure = cause;
        }
    }

    /** Gives a fault to the oldest future that waits for one, or keeps it. */
    void fault(FabricException fault, boolean isLoss) {
        while (true) {
            FaultFuture listener;
            synchronized (this) {
                listener = listeners.pollFirst();
                if (listener == null) {
                    keep(fault, isLoss);
                    return;
                }
            }
            if (listener.complete(fault)) {
                return;
            }
        }
    }

    /** See {@link org.fabric.api.AsyncEndpoint#nextFault()}. */
    synchronized CompletableFuture<FabricException> nextFault() {
        if (!faults.isEmpty()) {
            return CompletableFuture.completedFuture(faults.removeFirst());
        }
        if (end != null) {
            return CompletableFuture.failedFuture(end);
        }
        listeners.removeIf(FaultFuture::isSettled);
        listeners.addLast(new FaultFuture());
        return listeners.getLast();
    }

    /** Says that no more faults will come. */
    void end(FabricException cause) {
        List<FaultFuture> waiting;
        synchronized (this) {
            end = cause;
            waiting = new ArrayList<>(listeners);
            listeners.clear();
        }
        waiting.forEach(listener -> listener.completeExceptionally(cause));
    }

    /** A send that has failed at once is as lost as one that fails a moment later, during the close. */
    synchronized void beginClose() {
        if (!closing
                && failedTransmit != null
                && !failedTransmit.isNoticed()
                && System.nanoTime() - failedNanos < lingerNanos) {
            lost = 1;
        }
        closing = true;
        failedTransmit = null;
    }

    /** Throws, once, if the close has lost something. */
    synchronized void endClose() {
        int count = lost;
        lost = 0;
        if (count > 0 && failure != null) {
            throw new FabricException(
                    failure instanceof FabricException cause ? cause.code() : ErrorCode.CANCELED,
                    "the endpoint is closed, but " + count + " of its transmits may not have arrived: "
                            + failure.getMessage(),
                    failure);
        }
    }

    private void keep(FabricException fault, boolean isLoss) {
        if (faults.size() < MAX_FAULTS) {
            faults.addLast(fault);
        }
        if (isLoss && closing) {
            failed(null, fault);
        }
    }

    /** One that a caller has stopped waiting for must not swallow the next fault. */
    private final class FaultFuture extends GuardedFuture<FabricException> {
        @Override
        boolean onWaitGivenUp() {
            synchronized (Losses.this) {
                return isWatched() ? listeners.contains(this) : listeners.remove(this);
            }
        }

        @Override
        void onInterest() {
            onLook();
        }

        @Override
        void onLook() {
            synchronized (Losses.this) {
                if (isSettled() || listeners.contains(this)) {
                    return;
                }
                // It has no stages to run, or it would be listed.
                if (!faults.isEmpty()) {
                    settle(faults.removeFirst(), null);
                } else if (end != null) {
                    settle(null, end);
                } else {
                    listeners.addLast(this);
                }
            }
        }
    }
}
