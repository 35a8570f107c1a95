package org.fabric.core.async;

import static java.util.Objects.requireNonNull;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import org.fabric.api.Completion;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.LateMessageException;
import org.fabric.api.Message;
import org.fabric.api.RdmEndpoint;
import org.fabric.api.ReceiveFlags;
import org.fabric.api.Span;
import org.jspecify.annotations.Nullable;

/** A receive. Once a message has matched it, giving up cannot end it; see also {@link AbandonedReceives}. */
final class Receive extends Task<Message> {
    private static final int COPY_STEP = 64 << 10;

    final Pattern pattern;

    /** Null if it allocates its memory. */
    final @Nullable Span target;

    private final RdmEndpoint endpoint;
    private final long room;

    /** The future that gets the message: this, or that of a {@link LateMessageException}. */
    private volatile GuardedFuture<Message> recipient = this;

    /** Completes with this, and so stops the time limits. */
    private volatile @Nullable CompletableFuture<Void> finished;

    // The scheduler's lock guards the rest.

    /** Its place in the order of the receives. */
    long order;

    /** While it is abandoned, the order of the last receive that began before that; otherwise -1. */
    long abandonedAfter = -1;

    /** The receive that inherits from this one, or that this one inherits from. */
    @Nullable
    Receive partner;

    /** What it is {@linkplain Task.Stage#HOLDING holding}, in memory that the application cannot reuse. */
    @Nullable
    Arrival held;

    private boolean disowned;

    Receive(Scheduler scheduler, RdmEndpoint endpoint, Pattern pattern, @Nullable Span target, long room) {
        super(scheduler, null, 0);
        this.endpoint = endpoint;
        this.pattern = pattern;
        this.target = target;
        this.room = room;
    }

    @Override
    public boolean complete(@Nullable Message value) {
        return scheduler.withdraw(this) && super.complete(value);
    }

    @Override
    public boolean completeExceptionally(Throwable failure) {
        if (scheduler.withdraw(this)) {
            return super.completeExceptionally(failure);
        }
        if (failure instanceof TimeoutException) {
            // Most messages that have matched are whole a moment later.
            delayedExecutor(1, TimeUnit.SECONDS, Runnable::run).execute(this::reportLate);
        }
        return false;
    }

    @Override
    public CompletableFuture<Message> orTimeout(long timeout, TimeUnit unit) {
        return limit(timeout, unit, this::completeExceptionally);
    }

    @Override
    public CompletableFuture<Message> completeOnTimeout(@Nullable Message value, long timeout, TimeUnit unit) {
        return limit(timeout, unit, expiry -> complete(value));
    }

    @Override
    void onInterest() {
        if (!isSettled()) {
            scheduler.abandoned.resume(this, true);
        }
    }

    @Override
    void onLook() {
        if (!isSettled()) {
            scheduler.abandoned.resume(this, false);
        }
    }

    @Override
    boolean onWaitGivenUp() {
        return scheduler.abandoned.add(this) && !isSettled();
    }

    @Override
    void onSettled() {
        CompletableFuture<Void> limits = finished;
        if (limits != null) {
            limits.complete(null);
        }
    }

    /** Returns whether a thread waits for its message, or a stage depends on it. */
    boolean isWanted() {
        return recipient.isWatched();
    }

    /** Gives up a receive that has no operation. Returns false if its future has ended already. */
    boolean disown() {
        disowned = disowned || !isSettled();
        return !isSettled();
    }

    /** Returns whether its future has ended without its message, or is about to. */
    boolean isDisowned() {
        return disowned || recipient.isSettled();
    }

    @Override
    void prepare() {
        // The endpoint allocates when it knows the message's size.
    }

    @Override
    boolean start() {
        if (target == null) {
            return endpoint.receiveTagged(pattern.source(), pattern.tag(), pattern.ignore(), (int) room, this);
        }
        return endpoint.receiveTagged(
                pattern.source(),
                pattern.tag(),
                pattern.ignore(),
                target.buffer(),
                target.offset(),
                room,
                ReceiveFlags.NONE,
                this);
    }

    /** Returns the message that its operation has taken, or null if that took none. */
    @Nullable
    Arrival arrivalOf(Completion completion) {
        ErrorCode error = completion.error();
        if (error != null && error != ErrorCode.TRUNCATED) {
            return null;
        }
        return new Arrival(
                completion.peer(),
                completion.tag(),
                target == null
                        ? requireNonNull(completion.allocated()).span()
                        : target.buffer().span(target.offset(), completion.length()),
                error == null ? null : new FabricException(error, completion.errorMessage()));
    }

    @Override
    void end(Completion completion) {
        Arrival arrival = arrivalOf(completion);
        if (arrival == null) {
            fail(new FabricException(requireNonNull(completion.error()), completion.errorMessage()));
        } else {
            deliver(arrival, arrival.truncation());
        }
    }

    /** Ends with a message that lies in other memory. */
    void adopt(Arrival arrival) {
        long length = arrival.content().length();
        if (arrival.truncation() != null || length > room) {
            fail(arrival.truncation() != null ? arrival.truncation() : truncation(length));
            return;
        }
        try {
            deliver(target == null ? arrival : arrival.in(copy(arrival.content(), target)), null);
        } catch (FabricException e) {
            fail(e);
        }
    }

    @Override
    void fail(RuntimeException failure) {
        deliver(null, failure);
    }

    /** Copies memory to the start of other memory, and returns the part that it fills. */
    static Span copy(Span from, Span to) {
        byte[] stage = new byte[(int) Math.min(from.length(), COPY_STEP)];
        for (long done = 0; done < from.length(); done += COPY_STEP) {
            int part = (int) Math.min(from.length() - done, COPY_STEP);
            from.buffer().get(from.offset() + done, stage, 0, part);
            to.buffer().put(to.offset() + done, stage, 0, part);
        }
        return to.buffer().span(to.offset(), from.length());
    }

    private void deliver(@Nullable Message message, @Nullable Throwable failure) {
        if (!settle(message, failure)) {
            recipient.settle(message, failure);
        }
    }

    private FabricException truncation(long length) {
        return new FabricException(
                ErrorCode.TRUNCATED,
                "truncated: a message of " + length + " bytes met a receive of " + room + "; post a larger receive");
    }

    /** The JDK's own time limit would depend on this future and look at it, as only a caller may. */
    @SuppressWarnings("FutureReturnValueIgnored") // The stage cannot fail.
    private CompletableFuture<Message> limit(long timeout, TimeUnit unit, Consumer<Throwable> onExpiry) {
        requireNonNull(unit);
        onInterest();
        if (!isSettled()) {
            finished().copy().orTimeout(timeout, unit).whenComplete((none, expiry) -> {
                if (expiry != null) {
                    onExpiry.accept(expiry);
                }
            });
        }
        return this;
    }

    private synchronized CompletableFuture<Void> finished() {
        CompletableFuture<Void> limits = finished;
        if (limits == null) {
            limits = new CompletableFuture<>();
            finished = limits;
        }
        if (isSettled()) {
            limits.complete(null);
        }
        return limits;
    }

    private void reportLate() {
        if (!isSettled()) {
            LateFuture late = new LateFuture();
            recipient = late;
            // Until the application asks for the arrival, a new receive may have it.
            scheduler.abandoned.add(this);
            settle(null, new LateMessageException(late));
        }
    }

    /** The future of a message that came too late for the receive's own. */
    private final class LateFuture extends GuardedFuture<Message> {
        @Override
        void onInterest() {
            if (!isSettled()) {
                scheduler.abandoned.resume(Receive.this, true);
            }
        }

        @Override
        void onLook() {
            if (!isSettled()) {
                scheduler.abandoned.resume(Receive.this, false);
            }
        }

        @Override
        boolean onWaitGivenUp() {
            return scheduler.abandoned.add(Receive.this) && !isSettled();
        }

        @Override
        void onSettled() {
            // If the application has ended it, the message is for another receive.
            scheduler.abandoned.add(Receive.this);
        }
    }
}
