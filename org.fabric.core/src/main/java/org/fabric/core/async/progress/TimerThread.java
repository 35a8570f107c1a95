package org.fabric.core.async.progress;

import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The one thread that keeps the deadlines of calls and the other timers of all endpoints, for as long as any is open. The
 * JDK's timer thread would not do: it runs the stages behind every {@code orTimeout} of the JVM, and one of those may block,
 * or wait for a call of ours.
 *
 * <p>So a task must complete no future. It ends requests, and wakes their endpoint's thread.
 */
public final class TimerThread {
    private static @Nullable ScheduledThreadPoolExecutor executor;
    private static int endpoints;

    private TimerThread() {}

    /** Runs a task of an endpoint after a delay. It may be dropped once that endpoint has closed. */
    @SuppressWarnings("FutureReturnValueIgnored") // Nobody waits for a task.
    public static synchronized void schedule(long nanos, Runnable task) {
        if (executor != null) {
            executor.schedule(task, nanos, TimeUnit.NANOSECONDS);
        }
    }

    /** The thread starts here, so that only the opening of an endpoint can fail for lack of one. */
    static synchronized void retain() {
        if (executor == null) {
            ScheduledThreadPoolExecutor started = new ScheduledThreadPoolExecutor(1, TimerThread::newThread);
            started.prestartCoreThread();
            executor = started;
        }
        endpoints++;
    }

    static synchronized void release() {
        if (--endpoints == 0 && executor != null) {
            executor.shutdownNow();
            executor = null;
        }
    }

    /** It outlives the endpoint that starts it, and so takes neither a context class loader nor thread-locals. */
    private static Thread newThread(Runnable work) {
        Thread thread = new Thread(null, work, "fabric-timer", 0, false);
        thread.setDaemon(true);
        thread.setContextClassLoader(null);
        return thread;
    }
}
