package org.fabric.group.transport;

import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs the tasks that complete futures, and with them the application's stages. A burst of any size gets at most
 * {@link #WORKERS} threads. A stage may wait for a future whose task is queued behind it, so one more thread joins
 * whenever all have been stuck for a while.
 */
final class Completer implements Executor {
    static final int WORKERS = 16;

    private static final Logger LOG = LoggerFactory.getLogger(Completer.class);

    private static final long STUCK_MILLIS = 10;

    private final Executor threads;
    private final Queue<Runnable> tasks = new ArrayDeque<>();
    private int workers;
    private long taken;

    /** Whether a spare thread has been called, and is not yet a worker. Queued tasks have one, if one could start. */
    private boolean summoned;

    private boolean warned;

    /** Takes an executor that gives each task a thread at once. */
    Completer(Executor threads) {
        this.threads = threads;
    }

    /** Takes a task that throws nothing. */
    @Override
    public synchronized void execute(Runnable task) {
        tasks.add(task);
        summon();
    }

    /** Calls a thread for the queued tasks, unless they have one. If none can start, this must be called again. */
    synchronized void summon() {
        if (summoned || tasks.isEmpty()) {
            return;
        }
        try {
            threads.execute(this::work);
            summoned = true;
        } catch (OutOfMemoryError e) {
            if (!warned) {
                LOG.warn("futures wait, as no thread can start: {}", e.getMessage());
            }
            warned = true;
        }
    }

    /** Runs the tasks for which no thread could start on this one, as nobody will summon another. */
    void runStranded() {
        synchronized (this) {
            if (summoned || tasks.isEmpty()) {
                return;
            }
            summoned = true;
        }
        work();
    }

    private void work() {
        for (Runnable task = enlist(); task != null; task = next()) {
            task.run();
            // A stage must not leave its interrupt to the next, whose group that would fail.
            Thread.interrupted();
        }
    }

    private synchronized @Nullable Runnable enlist() {
        long seen = -1;
        while (workers >= WORKERS && !tasks.isEmpty() && taken != seen) {
            seen = taken;
            try {
                wait(STUCK_MILLIS);
            } catch (InterruptedException e) {
                break;
            }
        }
        summoned = false;
        workers++;
        return next();
    }

    private synchronized @Nullable Runnable next() {
        Runnable task = tasks.poll();
        if (task == null) {
            workers--;
        } else {
            taken++;
            summon();
        }
        return task;
    }
}
