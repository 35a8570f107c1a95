package org.fabric.nio.loop;

import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.CancelledKeyException;
import java.nio.channels.SelectableChannel;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.spi.SelectorProvider;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One daemon thread that runs tasks, timers and the handlers of channels, none of which may block. It starts when it is
 * first needed, and sleeps while there is nothing to do. Any thread may call any method.
 */
public final class EventLoop implements Executor, AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(EventLoop.class);

    private final SelectorProvider jdk;
    private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();
    private final PriorityQueue<Timer> timers = new PriorityQueue<>((a, b) -> Long.signum(a.dueNanos - b.dueNanos));
    private volatile @Nullable Selector selector;
    private volatile @Nullable Thread thread;
    private volatile boolean closed;

    /** A task that waits for its time. */
    public static final class Timer {
        private final long dueNanos;
        private volatile @Nullable Runnable task;

        private Timer(long dueNanos, Runnable task) {
            this.dueNanos = dueNanos;
            this.task = task;
        }

        /** Lets go of the task, which then does not run. */
        public void cancel() {
            task = null;
        }
    }

    public EventLoop(SelectorProvider jdk) {
        this.jdk = jdk;
    }

    /** Returns a thread that keeps neither the JVM nor an application's class loader alive. */
    public static Thread daemon(String name, Runnable body) {
        ThreadGroup root = Thread.currentThread().getThreadGroup();
        while (root.getParent() != null) {
            root = root.getParent();
        }
        Thread thread = new Thread(root, body, name, 0, false);
        thread.setDaemon(true);
        thread.setContextClassLoader(EventLoop.class.getClassLoader());
        return thread;
    }

    /** Closes something that has nothing left to deliver, so that a failure is of no consequence. */
    public static void discard(@Nullable Closeable resource) {
        try {
            if (resource != null) {
                resource.close();
            }
        } catch (IOException e) {
            LOG.debug("Cannot close {}", resource, e);
        }
    }

    /** Starts the thread, unless it runs. Tasks wait until this has succeeded. */
    public synchronized Selector start() throws IOException {
        Selector running = selector;
        if (running != null) {
            return running;
        }
        Selector opened = jdk.openSelector();
        Thread created = daemon("fabric-nio", () -> run(opened));
        try {
            created.start();
        } catch (OutOfMemoryError e) {
            opened.close();
            throw new IOException("cannot start a thread: " + e.getMessage(), e);
        }
        thread = created;
        selector = opened;
        return opened.wakeup();
    }

    @Override
    public void execute(Runnable task) {
        tasks.add(task);
        wakeup();
    }

    public Timer schedule(long delayMillis, Runnable task) {
        Timer timer = new Timer(System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(delayMillis), task);
        execute(() -> timers.add(timer));
        return timer;
    }

    /** Has the handler run whenever a channel of the JDK is ready for these operations. */
    public SelectionKey register(SelectableChannel channel, int ops, Consumer<SelectionKey> handler)
            throws IOException {
        SelectionKey key = channel.register(start(), ops, handler);
        wakeup();
        return key;
    }

    /** Makes the thread notice a change to a key. A closed channel keeps its descriptor until then. */
    public void wakeup() {
        Selector running = selector;
        if (running != null && !Thread.currentThread().equals(thread)) {
            running.wakeup();
        }
    }

    /** Ends the thread, and closes its channels, once the tasks so far have run. */
    @Override
    public void close() {
        execute(() -> closed = true);
    }

    private void run(Selector keys) {
        try (keys) {
            for (long timeout = runWhatIsDue(); !closed; timeout = runWhatIsDue()) {
                // An application that interrupts every thread must neither stop this one nor make it spin.
                Thread.interrupted();
                keys.select(EventLoop::handle, timeout);
            }
            keys.keys().forEach(key -> discard(key.channel()));
        } catch (IOException e) {
            LOG.error("The sockets' background thread has failed", e);
        }
    }

    /** Returns the milliseconds until the next timer, or 0 if there is none. */
    private long runWhatIsDue() {
        while (true) {
            Runnable task = tasks.poll();
            if (task == null) {
                Timer next = timers.peek();
                if (next == null) {
                    return 0;
                }
                task = next.task;
                long nanos = next.dueNanos - System.nanoTime();
                if (task != null && nanos > 0) {
                    return TimeUnit.NANOSECONDS.toMillis(nanos) + 1;
                }
                timers.remove();
            }
            if (task != null) {
                runGuarded(task);
            }
        }
    }

    @SuppressWarnings("unchecked") // Only register makes keys.
    private static void handle(SelectionKey key) {
        runGuarded(() -> ((Consumer<SelectionKey>) key.attachment()).accept(key));
    }

    private static void runGuarded(Runnable task) {
        try {
            task.run();
        } catch (CancelledKeyException e) {
            LOG.trace("A channel was closed under its handler", e);
        } catch (RuntimeException | OutOfMemoryError e) {
            LOG.error("A task of the sockets' background thread has failed", e);
        }
    }
}
