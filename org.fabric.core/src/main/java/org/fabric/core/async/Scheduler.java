package org.fabric.core.async;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import org.fabric.api.ClosedException;
import org.fabric.api.Completion;
import org.fabric.api.EndpointStack;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.Peer;
import org.jspecify.annotations.Nullable;

/**
 * Starts tasks in order, keeps those that the endpoint refuses, and bounds how many are unfinished. Futures are
 * completed outside its lock, since that runs the application's code.
 */
final class Scheduler {
    private final EndpointStack stack;
    private final long blockMillis;
    private final ReentrantLock lock = new ReentrantLock();
    private final Condition drained = lock.newCondition();
    private final IdentityHashMap<@Nullable Peer, Lane> lanes = new IdentityHashMap<>();
    private final Set<Lane> backlogged = new LinkedHashSet<>();
    private volatile boolean anyBacklog;

    Scheduler(EndpointStack stack, long blockMillis) {
        this.stack = stack;
        this.blockMillis = blockMillis;
    }

    /** Starts a task, or queues it. Its work is made only once there is room, since that may copy an array. */
    <T extends @Nullable Object> void submit(Task<T> task, Supplier<Task.Work<T>> work) {
        try {
            admit(task);
            task.prepare(work.get());
            begin(task);
        } catch (FabricException e) {
            dismiss(task);
            task.fail(e);
        } catch (RuntimeException | Error e) {
            dismiss(task);
            throw e;
        }
    }

    /** Offers the endpoint what it has refused. */
    void retry() {
        if (anyBacklog) {
            drain();
        }
    }

    /** Like {@link #retry}, but it cannot miss a task that is being refused just now. After the close, all fail. */
    void drain() {
        List<Runnable> failures = new ArrayList<>();
        lock.lock();
        try {
            backlogged.removeIf(lane -> drain(lane, failures));
            anyBacklog = !backlogged.isEmpty();
            drained.signalAll();
        } finally {
            lock.unlock();
        }
        failures.forEach(Runnable::run);
    }

    /** Gives the transmits that the endpoint has refused so far some time to begin. */
    void linger(long millis) {
        long nanos = GuardedFuture.inStage() ? 0 : TimeUnit.MILLISECONDS.toNanos(millis);
        lock.lock();
        try {
            while (nanos > 0 && backlogged.stream().anyMatch(Lane::transmits)) {
                nanos = drained.awaitNanos(nanos);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } finally {
            lock.unlock();
        }
    }

    void end(Task<?> task, Completion completion) {
        boolean wanted;
        lock.lock();
        try {
            wanted = task.stage == Task.Stage.STARTED;
            leave(task, Task.Stage.ENDED);
        } finally {
            lock.unlock();
        }
        if (wanted) {
            task.end(completion);
        }
    }

    /** Returns whether a task was taken back before it had any effect. */
    boolean withdraw(Task<?> task) {
        lock.lock();
        try {
            if (task.stage == Task.Stage.WAITING) {
                requireNonNull(lanes.get(task.peer)).waiting.remove(task);
                leave(task, Task.Stage.WITHDRAWN);
                // The endpoint may accept the one behind it.
                stack.queue().signal();
                return true;
            }
            if (task.stage == Task.Stage.STARTED
                    && task.peer == null
                    && stack.endpoint().cancel(task)) {
                task.stage = Task.Stage.WITHDRAWN;
                return true;
            }
            return false;
        } catch (ClosedException e) {
            return false;
        } finally {
            lock.unlock();
        }
    }

    private void admit(Task<?> task) {
        lock.lock();
        try {
            Lane lane = lanes.computeIfAbsent(task.peer, peer -> new Lane(peer, lock));
            try {
                lane.enter(task, GuardedFuture.inStage() ? 0 : TimeUnit.MILLISECONDS.toNanos(blockMillis));
                task.stage = Task.Stage.ADMITTED;
            } finally {
                forgetIfEmpty(task.peer, lane);
            }
        } finally {
            lock.unlock();
        }
    }

    private void begin(Task<?> task) {
        lock.lock();
        try {
            Lane lane = requireNonNull(lanes.get(task.peer));
            if (lane.waiting.isEmpty() && task.start()) {
                task.stage = Task.Stage.STARTED;
            } else {
                hold(task, lane);
            }
        } finally {
            lock.unlock();
        }
    }

    /** Frees the room of a task that has failed before its caller got it. */
    private void dismiss(Task<?> task) {
        lock.lock();
        try {
            if (task.stage == Task.Stage.ADMITTED) {
                leave(task, Task.Stage.ENDED);
            }
        } finally {
            lock.unlock();
        }
    }

    private void hold(Task<?> task, Lane lane) {
        task.stage = Task.Stage.WAITING;
        lane.waiting.addLast(task);
        anyBacklog = true;
        if (backlogged.add(lane)) {
            // A wait ends when back-pressure eases only if its own thread was refused.
            stack.queue().signal();
        }
    }

    /** Returns whether nothing is left waiting in the lane. */
    private boolean drain(Lane lane, List<Runnable> failures) {
        while (!lane.waiting.isEmpty()) {
            Task<?> task = lane.waiting.getFirst();
            try {
                if (!task.start()) {
                    return false;
                }
                task.stage = Task.Stage.STARTED;
            } catch (RuntimeException e) {
                leave(task, Task.Stage.ENDED);
                failures.add(() -> task.fail(e instanceof ClosedException cause ? canceled(cause) : e));
            }
            lane.waiting.removeFirst();
        }
        return true;
    }

    private void leave(Task<?> task, Task.Stage stage) {
        task.stage = stage;
        Lane lane = requireNonNull(lanes.get(task.peer));
        lane.leave(task);
        forgetIfEmpty(task.peer, lane);
    }

    private void forgetIfEmpty(@Nullable Peer peer, Lane lane) {
        if (lane.isEmpty()) {
            lanes.remove(peer);
        }
    }

    private static FabricException canceled(ClosedException cause) {
        return new FabricException(ErrorCode.CANCELED, "canceled before it began: " + cause.getMessage(), cause);
    }
}
