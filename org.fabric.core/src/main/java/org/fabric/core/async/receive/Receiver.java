package org.fabric.core.async.receive;

import static java.util.Objects.requireNonNull;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.Lock;
import org.fabric.api.Buffers;
import org.fabric.api.Completion;
import org.fabric.api.FabricException;
import org.fabric.api.Message;
import org.fabric.api.Span;
import org.fabric.api.TaggedOperations;
import org.fabric.core.async.progress.CompletionDispatcher;
import org.fabric.core.async.progress.Progress;
import org.fabric.core.async.progress.TimerThread;
import org.fabric.core.async.schedule.Scheduler;
import org.jspecify.annotations.Nullable;

/**
 * Starts receives on the caller's thread, and ends them. It takes the lock around {@link AbandonedReceives}, and
 * afterwards completes the futures of the receives that have ended there.
 */
public final class Receiver {
    private final Lock lock;
    private final TaggedOperations endpoint;
    private final Scheduler scheduler;
    private final CompletionDispatcher dispatcher;
    private final Progress progress;
    private final AbandonedReceives abandoned;

    public Receiver(
            Lock lock,
            TaggedOperations endpoint,
            Buffers buffers,
            Scheduler scheduler,
            CompletionDispatcher dispatcher,
            Progress progress) {
        this.lock = lock;
        this.endpoint = endpoint;
        this.scheduler = scheduler;
        this.dispatcher = dispatcher;
        this.progress = progress;
        abandoned = new AbandonedReceives(scheduler, buffers, this::sweepAfter);
    }

    /** Starts a receive into the target or, if that is null, into a new array. */
    public CompletableFuture<Message> receive(TagPattern pattern, @Nullable Span target, long maxLength) {
        Receive receive = new Receive(progress, this, endpoint, pattern, target, maxLength);
        lock.lock();
        try {
            abandoned.begin(receive);
        } catch (FabricException e) {
            receive.settle(null, e);
        } finally {
            lock.unlock();
        }
        if (abandoned.any()) {
            dispatch(receive);
        }
        return receive;
    }

    /** Fails the receives that the scheduler does not know, once the endpoint has closed. The lock must be held. */
    public void close(FabricException cause) {
        abandoned.close(cause);
    }

    /** The lock must be held. */
    void onCompletion(Receive receive, Completion completion) {
        if (!scheduler.acceptCompletion(receive)) {
            return;
        }
        ReceivedMessage message = receive.messageOf(completion);
        if (message == null) {
            fail(receive, new FabricException(requireNonNull(completion.error()), completion.errorMessage()));
        } else {
            abandoned.onMessage(receive, message);
        }
    }

    /** The lock must be held. */
    void fail(Receive receive, RuntimeException failure) {
        abandoned.fail(receive, failure);
    }

    /** Returns whether a receive was given up before it had any effect. A message that it holds stays for another. */
    boolean withdraw(Receive receive) {
        boolean withdrawn;
        lock.lock();
        try {
            withdrawn = abandoned.withdraw(receive);
        } finally {
            lock.unlock();
        }
        if (abandoned.any()) {
            dispatcher.dispatchWithoutStages();
        }
        return withdrawn;
    }

    /** Notes that a caller has stopped waiting for a receive, or completes its future if it has ended. */
    void abandon(Receive receive) {
        lock.lock();
        try {
            abandoned.add(receive);
        } finally {
            lock.unlock();
        }
        dispatch(receive);
    }

    /**
     * Brings a receive's future up to date, as a caller is about to use it.
     *
     * @param wanted whether the caller will wait or add a stage, and does not only look
     */
    void resume(Receive receive, boolean wanted) {
        if (!abandoned.any() || receive.hasEnded()) {
            return;
        }
        lock.lock();
        try {
            abandoned.resume(receive, wanted);
        } finally {
            lock.unlock();
        }
        dispatch(receive);
    }

    private void dispatch(Receive own) {
        dispatcher.dispatchAhead(own);
        dispatcher.dispatchWithoutStages();
    }

    private void sweepAfter(long nanos) {
        TimerThread.schedule(nanos, this::sweep);
    }

    private void sweep() {
        lock.lock();
        try {
            abandoned.sweep();
        } finally {
            lock.unlock();
        }
        dispatcher.wakeIfAnyEnded();
    }
}
