package org.fabric.core.async.transmit;

import static java.util.Objects.requireNonNull;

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
    final boolean delivers;

    /** What it does. It is null before the transmit has room and after it has ended, as it may hold a large array. */
    @Nullable
    Work<T> work;

    private final Transmitter transmitter;
    private volatile boolean noticed;

    Transmit(Progress progress, Transmitter transmitter, Peer peer, long copiedBytes, boolean delivers) {
        super(progress, requireNonNull(peer), copiedBytes);
        this.transmitter = transmitter;
        this.delivers = delivers;
    }

    @Override
    public boolean complete(@Nullable T substitute) {
        withdraw();
        return settle(substitute, null);
    }

    @Override
    public boolean completeExceptionally(Throwable reason) {
        requireNonNull(reason);
        withdraw();
        return settle(null, reason);
    }

    @Override
    public void onCompletion(Completion completion) {
        transmitter.onCompletion(this, completion);
    }

    /** Returns whether the application has waited for its outcome, or has looked at it. */
    boolean isNoticed() {
        return noticed;
    }

    @Override
    protected boolean start() {
        return requireNonNull(work).start(this);
    }

    @Override
    protected boolean withdraw() {
        return transmitter.withdraw(this);
    }

    @Override
    protected void abort(RuntimeException failure) {
        transmitter.fail(this, failure);
    }

    @Override
    protected void onInterest() {
        noticed = true;
    }

    @Override
    protected void onLook() {
        if (isFailed()) {
            noticed = true;
        }
    }

    @Override
    protected void publish(@Nullable T result, @Nullable RuntimeException error) {
        if (error != null && isWatched()) {
            noticed = true;
        }
        settle(result, error);
    }
}
