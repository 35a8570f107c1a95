package org.fabric.core.async;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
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
    private final IdentityHashMap<@Nullable Peer, Lane> lanes = new IdentityHashMap<>();
    private final Set<Lane> backlogged = new LinkedHashSet<>();
    private volatile boolean anyBacklog;

    Scheduler(EndpointStack stack, long blockMillis) {
        this.stack = stack;
        this.blockMillis = blockMillis;
    }

    void submit(Task<?> task) {
        lock.lock();
        try {
            Lane lane = awaitRoom(task);
            if (lane.waiting.isEmpty() && task.start()) {
                task.stage = Task.Stage.STARTED;
            } else {
                hold(task, lane);
            }
            lane.enter(task);
            lanes.put(task.peer, lane);
        } catch (FabricException e) {
            // No stage depends on it yet.
            task.stage = Task.Stage.ENDED;
            task.fail(e);
        } finally {
            lock.unlock();
        }
    }

    /** Offers the endpoint what it has refused. If it has closed, that fails them all. */
    void retry() {
        if (!anyBacklog) {
            return;
        }
        List<Runnable> failures = new ArrayList<>();
        lock.lock();
        try {
            backlogged.removeIf(lane -> drain(lane, failures));
            anyBacklog = !backlogged.isEmpty();
        } finally {
            lock.unlock();
        }
        failures.forEach(Runnable::run);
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

    private Lane awaitRoom(Task<?> task) {
        long nanos = Thread.currentThread() instanceof ProgressThread ? 0 : TimeUnit.MILLISECONDS.toNanos(blockMillis);
        Lane lane = lanes.get(task.peer);
        for (; lane != null && !lane.hasRoomFor(task); lane = lanes.get(task.peer)) {
            if (nanos <= 0) {
                throw new FabricException(
                        ErrorCode.TRY_AGAIN, lane + " are unfinished; wait for some of their futures first");
            }
            try {
                nanos = lane.room.awaitNanos(nanos);
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                throw new FabricException(ErrorCode.INTERRUPTED, "interrupted while " + lane + " were unfinished", e);
            }
        }
        return lane == null ? new Lane(task.peer, lock.newCondition()) : lane;
    }

    private void hold(Task<?> task, Lane lane) {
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
        if (lane.isEmpty()) {
            lanes.remove(task.peer);
        }
        lane.room.signalAll();
    }

    private static FabricException canceled(ClosedException cause) {
        return new FabricException(ErrorCode.CANCELED, "canceled before it began: " + cause.getMessage(), cause);
    }
}
