package org.fabric.core.async.rpc;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import java.util.function.LongSupplier;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.Peer;
import org.fabric.core.async.progress.CompletionDispatcher;
import org.fabric.core.async.progress.TimerThread;
import org.jspecify.annotations.Nullable;

/** What the calls to all servers share: their ids, their deadlines, and the ending of their futures. */
final class Client {
    /** One timer serves all calls. It is never set further ahead than this, or it would keep a closed endpoint alive. */
    private static final long MAX_TIMER_NANOS = 1_000_000_000;

    private static final long MAX_WAITING_REPLY_BYTES = Runtime.getRuntime().maxMemory() / 8;

    private final Lock lock;
    private final CompletionDispatcher dispatcher;
    private final LongSupplier clock;
    private final Runnable onRelief;
    private final DeadlineHeap deadlines = new DeadlineHeap();
    private long waitingReplyBytes;
    private boolean timerSet;
    private long timerNanos;

    /** It counts for the endpoint and not for a session, so a reply to an earlier session is not taken for a new one's. */
    private int generation;

    /** Takes whom to tell when it {@linkplain #hasRoomForReplies() has room} again. */
    Client(Lock lock, CompletionDispatcher dispatcher, LongSupplier clock, Runnable onRelief) {
        this.onRelief = onRelief;
        this.lock = lock;
        this.dispatcher = dispatcher;
        this.clock = clock;
    }

    int nextId(int slot) {
        return FrameHeader.id(generation++, slot);
    }

    void watchDeadline(Call call) {
        if (!timerSet || call.deadlineNanos - timerNanos < 0) {
            setTimer(call.deadlineNanos);
        }
        deadlines.add(call);
    }

    /** Gives a call that was wanted until now its reply or its failure. */
    void end(Call call, byte @Nullable [] reply, @Nullable FabricException failure) {
        deadlines.remove(call);
        call.replyBytes = reply == null ? 0 : reply.length;
        waitingReplyBytes += call.replyBytes;
        dispatcher.end(call, reply, failure);
    }

    /** Returns false while too many replies wait behind slow stages. Further ones are then left with their servers. */
    boolean hasRoomForReplies() {
        return waitingReplyBytes < MAX_WAITING_REPLY_BYTES;
    }

    void onDispatch(Call call) {
        boolean wasFull = !hasRoomForReplies();
        waitingReplyBytes -= call.replyBytes;
        call.replyBytes = 0;
        if (wasFull && hasRoomForReplies()) {
            onRelief.run();
        }
    }

    /** Returns false if the call has its outcome already. It takes the lock. */
    boolean withdraw(Call call) {
        lock.lock();
        try {
            if (!call.isWanted()) {
                return false;
            }
            deadlines.remove(call);
            call.window.abandon(call);
            call.window.room.release(call.length);
            return true;
        } finally {
            lock.unlock();
        }
    }

    static FabricException timedOut(Peer server, long timeoutNanos, boolean sent) {
        String limit = " within " + TimeUnit.NANOSECONDS.toMillis(Math.max(0, timeoutNanos)) + " ms";
        return new FabricException(
                ErrorCode.TIMED_OUT,
                sent
                        ? server + " has not answered the call" + limit
                        : "the call to " + server + " could not begin" + limit);
    }

    private void setTimer(long deadlineNanos) {
        long now = clock.getAsLong();
        long due = now + Math.min(deadlineNanos - now, MAX_TIMER_NANOS);
        TimerThread.schedule(due - now, () -> onTimer(due));
        timerSet = true;
        timerNanos = due;
    }

    private void onTimer(long due) {
        lock.lock();
        try {
            if (timerSet && due == timerNanos) {
                timerSet = false;
                expire();
            }
        } finally {
            lock.unlock();
        }
        dispatcher.wakeIfAnyEnded();
    }

    private void expire() {
        long now = clock.getAsLong();
        for (Call call = deadlines.first(); call != null; call = deadlines.first()) {
            if (call.deadlineNanos - now > 0) {
                setTimer(call.deadlineNanos);
                return;
            }
            boolean sent = call.state != Call.State.WAITING;
            call.window.abandon(call);
            end(call, null, timedOut(call.window.server, call.timeoutNanos, sent));
        }
    }
}
