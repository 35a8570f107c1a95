package org.fabric.group;

import static java.util.Objects.requireNonNull;

import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.fabric.api.FabricException;
import org.fabric.group.collective.Call;
import org.fabric.group.collective.Collectives;
import org.fabric.group.transport.Communicator;
import org.fabric.group.transport.Transport;

/**
 * Runs a group's collectives one at a time, in the order of their calls. A blocking call runs on its own thread unless
 * others are ahead of it. Those that queue are run by one worker.
 */
final class Sequencer {
    private final Communicator communicator;
    private final Transport transport;
    private final Collectives collectives;

    private final Queue<Runnable> queued = new ConcurrentLinkedQueue<>();

    /** The collectives that run or are queued. Whoever raises it from 0 runs them, or starts the worker. */
    private final AtomicInteger pending = new AtomicInteger();

    Sequencer(Communicator communicator) {
        this.communicator = communicator;
        transport = communicator.transport();
        collectives = new Collectives(communicator);
    }

    void run(Consumer<Collectives> plan) {
        if (!pending.compareAndSet(0, 1)) {
            await(submit(plan));
            return;
        }
        try {
            execute(plan);
        } finally {
            if (pending.decrementAndGet() != 0) {
                startWorker();
            }
        }
    }

    /** Returns the numbers that each rank has given, rank by rank. */
    long[] survey(Call call, long... own) {
        long[] all = new long[own.length * communicator.members().size()];
        run(each -> each.survey(call, own, all));
        return all;
    }

    CompletableFuture<Void> submit(Consumer<Collectives> plan) {
        CompletableFuture<Void> future = new CompletableFuture<>();
        // Another thread completes the future, so that a stage which waits for a later collective does not hold it up.
        boolean first = enqueue(() -> {
            try {
                execute(plan);
                transport.completer().execute(() -> future.complete(null));
            } catch (RuntimeException | Error e) {
                transport.completer().execute(() -> future.completeExceptionally(e));
            }
        });
        if (first) {
            startWorker();
        }
        return future;
    }

    /** Waits for the pending collectives, which the closed communicator has failed, and frees their memory. */
    void close() {
        CompletableFuture<Void> idle = new CompletableFuture<>();
        boolean first = enqueue(() -> {
            collectives.close();
            idle.complete(null);
        });
        if (first) {
            work();
        }
        idle.join();
    }

    /** Returns whether nobody runs the queue, so that the caller must see to it. */
    private boolean enqueue(Runnable task) {
        queued.add(task);
        return pending.getAndIncrement() == 0;
    }

    /** If no thread can start, the group fails. Its queued collectives then wait for nobody, and end on this thread. */
    private void startWorker() {
        try {
            transport.startWorker(this::work);
        } catch (OutOfMemoryError e) {
            communicator.abort(e);
            work();
            throw e;
        }
    }

    private void work() {
        do {
            queued.remove().run();
        } while (pending.decrementAndGet() != 0);
    }

    private void execute(Consumer<Collectives> plan) {
        communicator.check();
        try {
            // In shared memory, any number of collectives may pass without a wait that would notice this.
            if (Thread.currentThread().isInterrupted()) {
                throw communicator.interrupted();
            }
            collectives.prepare();
            plan.accept(collectives);
        } catch (RuntimeException e) {
            throw collectives.recover(e);
        } catch (Error e) {
            e.addSuppressed(collectives.recover(e));
            throw e;
        }
    }

    private void await(CompletableFuture<Void> future) {
        try {
            future.get();
        } catch (ExecutionException e) {
            if (e.getCause() instanceof Error error) {
                throw error;
            }
            throw (RuntimeException) requireNonNull(e.getCause());
        } catch (InterruptedException e) {
            FabricException reason = communicator.interrupted();
            // Until then, the worker may still use the caller's data.
            future.exceptionally(failure -> null).join();
            throw reason;
        }
    }
}
