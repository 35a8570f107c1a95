package org.fabric.core.async.receive;

import static java.util.Objects.requireNonNull;

import java.util.Comparator;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.fabric.api.Buffer;
import org.fabric.api.Completion;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.LateMessageException;
import org.fabric.api.Message;
import org.fabric.api.ReceiveFlags;
import org.fabric.api.Span;
import org.fabric.api.TaggedOperations;
import org.fabric.core.async.progress.EndpointFuture;
import org.fabric.core.async.progress.Progress;
import org.fabric.core.async.schedule.Operation;
import org.jspecify.annotations.Nullable;

/** A receive. Once a message has matched it, giving up cannot end it; see also {@link AbandonedReceives}. */
final class Receive extends Operation<Message> {
    static final long NOT_ABANDONED = -1;
    static final Comparator<Receive> OLDEST_FIRST = Comparator.comparingLong(receive -> receive.sequence);

    final TagPattern pattern;

    /** The application's memory, or null if the endpoint allocates an array of the message's size. */
    final @Nullable Span target;

    // The next six fields are those of AbandonedReceives, and the lock guards them.

    /** Its place in the order in which receives began. */
    long sequence;

    /** While it is abandoned, the sequence number of the last receive that began before that. */
    long abandonedAfter = NOT_ABANDONED;

    /** The abandoned receive whose heir it is, if any. */
    @Nullable
    Receive donor;

    /** Its own heirs, oldest first, if it has had any. */
    @Nullable
    Set<Receive> heirs;

    /** The message that it holds while it is abandoned, in memory that the application cannot reuse. */
    @Nullable
    ReceivedMessage held;

    /** Whether its future has been given up, even if that is not complete yet. */
    boolean disowned;

    private final Receiver receiver;
    private final TaggedOperations endpoint;
    private final long maxLength;

    /** The future of a {@link LateMessageException}, which then gets the message in place of this one. */
    private volatile @Nullable LateArrival late;

    Receive(
            Progress progress,
            Receiver receiver,
            TaggedOperations endpoint,
            TagPattern pattern,
            @Nullable Span target,
            long maxLength) {
        super(progress, null, 0);
        this.receiver = receiver;
        this.endpoint = endpoint;
        this.pattern = pattern;
        this.target = target;
        this.maxLength = maxLength;
    }

    @Override
    public boolean completeExceptionally(Throwable reason) {
        boolean completed = super.completeExceptionally(reason);
        if (!completed && reason instanceof TimeoutException) {
            // Most messages that have matched are whole a moment later. The report runs stages, so it is not for the
            // TimerThread.
            delayedExecutor(1, TimeUnit.SECONDS, Runnable::run).execute(this::reportLate);
        }
        return completed;
    }

    @Override
    public void onCompletion(Completion completion) {
        receiver.onCompletion(this, completion);
    }

    boolean isAbandoned() {
        return abandonedAfter != NOT_ABANDONED;
    }

    /** Returns whether a thread waits for its message, or a stage depends on it. */
    boolean isWanted() {
        return recipient().isWatched();
    }

    /** Returns whether no future is left to take its message. */
    boolean isDisowned() {
        return disowned || recipient().isSettled();
    }

    /** Returns the message that its operation has taken, or null if that took none. */
    @Nullable
    ReceivedMessage messageOf(Completion completion) {
        ErrorCode error = completion.error();
        if (error != null && error != ErrorCode.TRUNCATED) {
            return null;
        }
        Buffer allocated = completion.allocated();
        return new ReceivedMessage(
                completion.peer(),
                requireNonNull(completion.sender()),
                completion.tag(),
                allocated != null
                        ? allocated.span()
                        : requireNonNull(target).buffer().span(target.offset(), completion.length()),
                error == null ? null : new FabricException(error, completion.errorMessage()));
    }

    @Override
    protected boolean start() {
        // An abandoned receive is posted again when its future is looked at, but its memory may be in use by then.
        if (target == null || (isAbandoned() && maxLength <= Integer.MAX_VALUE)) {
            return endpoint.receiveTagged(pattern.source(), pattern.tag(), pattern.ignore(), (int) maxLength, this);
        }
        return endpoint.receiveTagged(
                pattern.source(),
                pattern.tag(),
                pattern.ignore(),
                target.buffer(),
                target.offset(),
                maxLength,
                ReceiveFlags.NONE,
                this);
    }

    @Override
    protected boolean withdraw() {
        return receiver.withdraw(this);
    }

    @Override
    protected void abort(RuntimeException failure) {
        receiver.fail(this, failure);
    }

    @Override
    protected boolean hasStages() {
        return recipient().getNumberOfDependents() > 0;
    }

    @Override
    protected void onInterest() {
        if (!isSettled()) {
            receiver.resume(this, true);
        }
    }

    @Override
    protected void onLook() {
        if (!isSettled()) {
            receiver.resume(this, false);
        }
    }

    @Override
    protected boolean onWaitGivenUp() {
        receiver.abandon(this);
        return !isBeingPublished();
    }

    /** The message may be one that another receive took, and so may not fit, or lie in other memory. */
    @Override
    protected void publish(@Nullable Message result, @Nullable RuntimeException error) {
        Message message = null;
        RuntimeException failure = error;
        if (result instanceof ReceivedMessage received) {
            try {
                message = fit(received);
            } catch (FabricException e) {
                failure = e;
            }
        }
        if (!settle(message, failure)) {
            recipient().settle(message, failure);
        }
    }

    private Message fit(ReceivedMessage message) {
        if (message.truncation() != null) {
            throw message.truncation();
        }
        long length = message.content().length();
        if (length > maxLength) {
            throw new FabricException(
                    ErrorCode.TRUNCATED,
                    "truncated: a message of " + length + " bytes met a receive of " + maxLength
                            + "; post a larger receive");
        }
        return target == null ? message : message.movedTo(target);
    }

    private EndpointFuture<Message> recipient() {
        LateArrival arrival = late;
        return arrival == null ? this : arrival;
    }

    private void reportLate() {
        if (!isSettled()) {
            LateArrival arrival = new LateArrival();
            late = arrival;
            // Until the application asks for the arrival, a new receive may have the message.
            receiver.abandon(this);
            settle(null, new LateMessageException(arrival));
        }
    }

    /** The future of a message that came too late for the receive's own. */
    private final class LateArrival extends EndpointFuture<Message> {
        LateArrival() {
            super(Receive.this.progress);
        }

        @Override
        protected void onInterest() {
            if (!isSettled()) {
                receiver.resume(Receive.this, true);
            }
        }

        @Override
        protected void onLook() {
            if (!isSettled()) {
                receiver.resume(Receive.this, false);
            }
        }

        @Override
        protected boolean onWaitGivenUp() {
            receiver.abandon(Receive.this);
            return !hasEnded() || isSettled();
        }

        /** If the application has completed it, the message is for another receive. */
        @Override
        protected void onSettled() {
            receiver.abandon(Receive.this);
        }
    }
}
