package org.fabric.core.async.transmit;

import static java.util.Objects.requireNonNull;

import java.util.concurrent.CompletableFuture;
import org.fabric.api.Completion;
import org.fabric.api.Peer;
import org.fabric.core.async.progress.Progress;
import org.fabric.core.async.schedule.Operation;
import org.jspecify.annotations.Nullable;

/**
 * A send, write, read or atomic. Once it is posted, giving up completes its future, but does not stop its operation.
 *
 * @param <T> its result
 */
final class Transmit<T extends @Nullable Object> extends Operation<T> {
    /** Whether it carries something to the peer, so that its failure is a loss. A read does not. */
    private final boolean delivers;

    /** What it does. It is null before the transmit has room and after it has ended, as it may hold a large array. */
    @Nullable
    Work<T> work;

    private final Transmitter transmitter;

    /** Whether the application knows that its future has failed, or has given it up. */
    private volatile boolean noticed;

    private volatile DeliveryFailures.@Nullable Loss loss;

    Transmit(Progress progress, Transmitter transmitter, Peer peer, long copiedBytes, boolean delivers) {
        super(progress, requireNonNull(peer), copiedBytes);
        this.transmitter = transmitter;
        this.delivers = delivers;
    }

    @Override
    public boolean complete(@Nullable T substitute) {
        transmitter.withdraw(this, null);
        boolean completed = settle(substitute, null);
        if (completed) {
            notice();
        }
        return completed;
    }

    /** This is mostly a time limit, which may pass with nobody looking. */
    @Override
    public boolean completeExceptionally(Throwable reason) {
        transmitter.withdraw(this, requireNonNull(reason));
        noticeIfWatched();
        return settle(null, reason);
    }

    /** The JDK calls this when {@code thenCompose} takes the outcome. */
    @Override
    public CompletableFuture<T> toCompletableFuture() {
        onLook();
        return this;
    }

    @Override
    public void onCompletion(Completion completion) {
        transmitter.onCompletion(this, completion);
    }

    /** Counts it as lost, until the application notices that its future has failed. */
    void countAsLost(DeliveryFailures failures, RuntimeException cause) {
        if (delivers && !noticed) {
            loss = failures.add(cause);
            if (noticed) {
                notice();
            }
        }
    }

    @Override
    protected boolean start() {
        return requireNonNull(work).start(this);
    }

    @Override
    protected boolean withdraw() {
        return transmitter.withdraw(this, null);
    }

    @Override
    protected void abort(RuntimeException failure) {
        transmitter.fail(this, failure);
    }

    @Override
    protected void onInterest() {
        onLook();
    }

    @Override
    protected void onLook() {
        if (isFailed()) {
            notice();
        }
    }

    @Override
    protected void publish(@Nullable T result, @Nullable RuntimeException error) {
        if (error != null) {
            noticeIfWatched();
        }
        settle(result, error);
    }

    private void noticeIfWatched() {
        if (!isSettled() && isWatched()) {
            notice();
        }
    }

    private void notice() {
        noticed = true;
        DeliveryFailures.Loss counted = loss;
        if (counted != null) {
            counted.notice();
        }
    }
}
