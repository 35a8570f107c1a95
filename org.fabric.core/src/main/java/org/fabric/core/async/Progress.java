package org.fabric.core.async;

import static java.util.Objects.requireNonNull;

import java.lang.ref.Reference;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.fabric.api.ClosedException;
import org.fabric.api.Completion;
import org.fabric.api.CompletionHandler;
import org.fabric.api.EndpointStack;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Waits on one endpoint's queue and completes its futures, until the endpoint has closed and nothing is left. One thread
 * does so at a time, and a new one takes over from a thread whose stage is blocked.
 */
final class Progress {
    private static final Logger LOG = LoggerFactory.getLogger(Progress.class);
    private static final Duration FOREVER = ChronoUnit.FOREVER.getDuration();
    private static final int MAX_THREADS = 1024;

    /** The heap that closing may need, and how often to look for it. */
    private static final int CLOSING_BYTES = 1 << 20;

    private static final long MEMORY_PAUSE_NANOS = 100_000_000;

    private final EndpointStack stack;
    private final Scheduler scheduler;
    private final Losses losses;
    private final String name;
    private final CompletionHandler handler = this::handle;
    private final StageWatchdog watchdog = new StageWatchdog(this::thread, this::replaceThread);
    private final AtomicInteger threads = new AtomicInteger();
    private final Semaphore ended = new Semaphore(0);

    private volatile ProgressThread thread;
    private volatile @Nullable Throwable breakdown;

    /** A task that has left the scheduler, and whose future has not been completed yet. */
    private @Nullable Task<?> ending;

    Progress(EndpointStack stack, Scheduler scheduler, Losses losses) {
        this.stack = stack;
        this.scheduler = scheduler;
        this.losses = losses;
        name = "fabric-progress " + stack.endpoint().address().withoutSecret();
        thread = new ProgressThread(this::run, name);
    }

    void start() {
        thread.start();
    }

    /** Waits until every future has completed, unless a stage calls it: two that closed each other would hang. */
    void awaitEnd() {
        if (Thread.currentThread() instanceof ProgressThread) {
            return;
        }
        ended.acquireUninterruptibly();
        ended.release();
        while (thread.isAlive()) {
            LockSupport.parkNanos(20_000);
        }
    }

    private ProgressThread thread() {
        return thread;
    }

    private void replaceThread(long step) {
        ProgressThread blocked = thread;
        if (threads.get() >= MAX_THREADS) {
            return;
        }
        // It is started first, since that can fail, and waits to learn whether it is needed.
        Semaphore decided = new Semaphore(0);
        ProgressThread successor = new ProgressThread(
                () -> {
                    decided.acquireUninterruptibly();
                    if (thread.equals(Thread.currentThread())) {
                        run();
                    }
                },
                name);
        successor.setContextClassLoader(blocked.getContextClassLoader());
        successor.start();
        if (blocked.relieve(step)) {
            thread = successor;
        }
        decided.release();
    }

    private void run() {
        threads.incrementAndGet();
        try {
            while (!runToTheEnd()) {
                awaitMemory();
            }
            ended.release();
        } catch (ProgressThread.Relieved e) {
            // Its successor carries on.
        } finally {
            threads.decrementAndGet();
        }
    }

    /** Returns false to be called again. After any failure it closes, as a transport may have stopped half way. */
    private boolean runToTheEnd() {
        Throwable known = breakdown;
        try {
            if (known == null) {
                serve();
            }
            finish(known);
            return true;
        } catch (ProgressThread.Relieved e) {
            throw e;
        } catch (RuntimeException | Error e) {
            breakdown = known == null ? e : known;
            return known != null && !(e instanceof OutOfMemoryError);
        }
    }

    private void serve() {
        while (true) {
            try {
                runAll(scheduler.retry());
                stack.queue().await(handler, FOREVER);
            } catch (ClosedException e) {
                return;
            } catch (InterruptedException e) {
                LOG.debug("A stage has interrupted the thread of {}, which carries on", stack.endpoint());
            }
        }
    }

    private void finish(@Nullable Throwable cause) {
        FabricException failure = cause == null
                ? new FabricException(ErrorCode.CANCELED, "canceled: the endpoint was closed")
                : new FabricException(
                        cause instanceof OutOfMemoryError ? ErrorCode.NO_MEMORY : ErrorCode.CANCELED,
                        "the endpoint has closed, as its progress failed: " + cause,
                        cause);
        try {
            stack.close();
            serve();
        } finally {
            // Whatever became of the close, nothing else would ever end the futures.
            if (!ProgressThread.current().isRelieved()) {
                failAll(failure);
            }
        }
        if (cause != null) {
            LOG.error("{} has closed, as its progress failed", stack.endpoint(), cause);
        }
    }

    private void failAll(FabricException failure) {
        Task<?> interrupted = ending;
        if (interrupted != null) {
            runAll(() -> interrupted.fail(failure));
        }
        scheduler.close(failure);
        runAll(scheduler.due());
        runAll(() -> losses.end(failure));
    }

    private void handle(Completion completion) {
        if (completion.context() instanceof Task<?> task) {
            if (scheduler.end(task, completion)) {
                ending = task;
                runAll(() -> {
                    task.end(completion);
                    forget(task);
                });
            } else {
                runAll(scheduler.due());
            }
        } else if (completion.failed()) {
            LOG.warn("{}: {}", stack.endpoint(), completion.errorMessage());
            FabricException fault = new FabricException(requireNonNull(completion.error()), completion.errorMessage());
            boolean isLoss = completion.peer() != null;
            runAll(() -> losses.fault(fault, isLoss));
        }
    }

    private void forget(Task<?> task) {
        if (task.equals(ending)) {
            ending = null;
        }
    }

    /** Runs one completion, and then those that are due. Each may run the application's stages. */
    private void runAll(@Nullable Runnable first) {
        ProgressThread self = ProgressThread.current();
        for (Runnable completion = first; completion != null; completion = scheduler.due()) {
            long step = self.enterStage();
            try {
                watchdog.arm();
                completion.run();
            } finally {
                self.leaveStage(step);
            }
        }
    }

    /** A close that ran out of memory half way could not be taken up again. */
    @SuppressWarnings("ReachabilityFenceUsage") // the fence only keeps the compiler from removing the allocation
    private static void awaitMemory() {
        while (true) {
            try {
                Reference.reachabilityFence(new byte[CLOSING_BYTES]);
                return;
            } catch (OutOfMemoryError e) {
                LockSupport.parkNanos(MEMORY_PAUSE_NANOS);
            }
        }
    }
}
