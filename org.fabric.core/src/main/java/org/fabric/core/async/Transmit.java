package org.fabric.core.async;

import static java.util.Objects.requireNonNull;

import java.util.function.Predicate;
import java.util.function.Supplier;
import org.fabric.api.ClosedException;
import org.fabric.api.Completion;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.Peer;
import org.jspecify.annotations.Nullable;

/**
 * A send, write, read or atomic. Once it has begun, giving up ends its future and not its operation.
 *
 * @param <T> its result
 */
final class Transmit<T extends @Nullable Object> extends Task<T> {
    /** Null for a read, whose failure loses nothing. */
    private final @Nullable Losses losses;

    private @Nullable Supplier<Work<T>> preparation;
    private @Nullable Work<T> work;
    private volatile boolean noticed;

    /** What it does; {@code starter} takes a context, and returns whether the endpoint accepted the operation. */
    record Work<T extends @Nullable Object>(Predicate<Object> starter, Supplier<T> result) {}

    Transmit(Scheduler scheduler, Peer peer, long copiedBytes, @Nullable Losses losses, Supplier<Work<T>> preparation) {
        super(scheduler, requireNonNull(peer), copiedBytes);
        this.losses = losses;
        this.preparation = preparation;
    }

    @Override
    public boolean complete(@Nullable T value) {
        scheduler.withdraw(this);
        return super.complete(value);
    }

    @Override
    public boolean completeExceptionally(Throwable failure) {
        scheduler.withdraw(this);
        return super.completeExceptionally(failure);
    }

    /** Returns whether the application has waited for its outcome, or looked at it. */
    boolean isNoticed() {
        return noticed;
    }

    @Override
    void onInterest() {
        noticed = true;
    }

    @Override
    void onLook() {
        if (isSettled()) {
            noticed = true;
        }
    }

    @Override
    void prepare() {
        work = requireNonNull(preparation).get();
        preparation = null;
    }

    @Override
    boolean start() {
        return requireNonNull(work).starter().test(this);
    }

    @Override
    void end(Completion completion) {
        ErrorCode error = completion.error();
        if (error == null) {
            settle(requireNonNull(work).result().get(), null);
        } else {
            fail(new FabricException(error, completion.errorMessage()));
        }
    }

    @Override
    void fail(RuntimeException failure) {
        // A call on a closed endpoint has accepted nothing.
        if (losses != null && !isSettled() && !(failure instanceof ClosedException)) {
            if (isWatched()) {
                noticed = true;
            }
            losses.failed(this, failure);
        }
        settle(null, failure);
    }
}
