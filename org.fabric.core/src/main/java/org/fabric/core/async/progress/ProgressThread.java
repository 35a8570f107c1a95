package org.fabric.core.async.progress;

import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.fabric.api.CompletionQueue;
import org.jspecify.annotations.Nullable;

/**
 * The endpoint's own thread: how it is started, woken and replaced. When a stage holds the Java thread, a new one takes
 * its place, and the old one ends once it is free.
 */
public final class ProgressThread {
    private static final int MAX_THREADS = 1024;

    /**
     * What the thread is doing, which decides how to wake it. It looks for work after it enters a state, and others look
     * at the state after they make work, so one side always sees the other.
     *
     * <pre>
     *   STANDING_BY ◀──▶ RUNNING ◀──▶ POLLING
     * </pre>
     */
    private enum State {
        /** It is parked for a moment, while callers poll. */
        STANDING_BY,
        RUNNING,
        /** It waits on the completion queue. */
        POLLING
    }

    private final String name;
    private final CompletionQueue queue;
    private final CountDownLatch allEnded = new CountDownLatch(1);
    private final CompletableFuture<Void> finished = new CompletableFuture<>();
    private final AtomicInteger running = new AtomicInteger();
    private final AtomicBoolean usesTimer = new AtomicBoolean(true);

    /** The Java threads that closing waits for: all but those whose stages were given up as blocked. */
    private final Set<Thread> attached = ConcurrentHashMap.newKeySet();

    private Runnable loop = () -> {};
    private volatile @Nullable Thread current;
    private volatile State state = State.RUNNING;

    /** Whether a caller has polled, or tried to, since the thread last stood by. */
    private volatile boolean callerPolled;

    public ProgressThread(String name, CompletionQueue queue) {
        this.name = name;
        this.queue = queue;
    }

    /** Makes it poll again at once if no caller is polling, because something is wanted that no caller will poll for. */
    public void resume() {
        if (callerPolled) {
            callerPolled = false;
        }
        if (state == State.STANDING_BY) {
            LockSupport.unpark(current);
        }
    }

    /** Waits until every request has ended, whether or not its future has completed, and runs a check now and then. */
    public void awaitOutcomes(Runnable check) {
        boolean interrupted = false;
        boolean ended = false;
        while (!ended) {
            try {
                ended = allEnded.await(10, TimeUnit.MILLISECONDS);
            } catch (InterruptedException e) {
                interrupted = true;
            }
            if (!ended) {
                check.run();
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    /** Waits until every future has completed, and the thread has ended. */
    public void awaitEnd() {
        finished.join();
        for (Thread thread : List.copyOf(attached)) {
            while (thread.isAlive()) {
                LockSupport.parkNanos(20_000);
            }
        }
    }

    /** Starts it. The loop must return once {@link #isCurrent()} is false. */
    void start(Runnable work) {
        loop = work;
        TimerThread.retain();
        try {
            launch(Thread.currentThread().getContextClassLoader());
        } catch (OutOfMemoryError e) {
            TimerThread.release();
            throw e;
        }
    }

    /** Returns whether the caller is this thread, and has not been replaced. */
    boolean isCurrent() {
        return Thread.currentThread().equals(current);
    }

    /** Makes sure that a Java thread which is in a stage is not this thread. Returns false if there are too many. */
    boolean replace(Thread slow) {
        if (slow.equals(current) && running.get() < MAX_THREADS) {
            launch(slow.getContextClassLoader());
        }
        return !slow.equals(current);
    }

    void detach(Thread blocked) {
        attached.remove(blocked);
    }

    void noteAllEnded() {
        allEnded.countDown();
    }

    void finish() {
        if (usesTimer.getAndSet(false)) {
            TimerThread.release();
        }
        allEnded.countDown();
        finished.complete(null);
    }

    /** Makes it look for work, whatever it is doing. */
    public void wake() {
        // A switch would load a class at its first use, which may be when the heap is full.
        State now = state;
        if (now == State.STANDING_BY) {
            LockSupport.unpark(current);
        } else if (now == State.POLLING) {
            queue.signal();
        }
    }

    void noteCallerPoll() {
        if (!callerPolled) {
            callerPolled = true;
        }
    }

    boolean hasCallerPolled() {
        return callerPolled;
    }

    /** Runs a wait on the queue that {@link #wake()} can end. */
    boolean poll(BooleanSupplier wait) {
        state = State.POLLING;
        try {
            return wait.getAsBoolean();
        } finally {
            state = State.RUNNING;
        }
    }

    /** Parks for a while, unless it turns out to be needed. */
    void standBy(long nanos, BooleanSupplier needed) {
        callerPolled = false;
        state = State.STANDING_BY;
        try {
            if (!needed.getAsBoolean()) {
                LockSupport.parkNanos(this, nanos);
            }
        } finally {
            state = State.RUNNING;
        }
    }

    private void launch(@Nullable ClassLoader contextLoader) {
        Thread predecessor = current;
        Thread thread = new Thread(this::run, name);
        thread.setDaemon(true);
        thread.setContextClassLoader(contextLoader);
        attached.removeIf(other -> other.getState() == Thread.State.TERMINATED);
        attached.add(thread);
        current = thread;
        try {
            thread.start();
        } catch (OutOfMemoryError e) {
            current = predecessor;
            attached.remove(thread);
            throw e;
        }
    }

    private void run() {
        running.incrementAndGet();
        try {
            Stages.enter();
            loop.run();
        } finally {
            running.decrementAndGet();
        }
    }
}
