package org.fabric.core.async;

import static java.util.Objects.requireNonNull;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import org.fabric.api.ClosedException;
import org.fabric.api.Completion;
import org.fabric.api.EndpointStack;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.Peer;
import org.fabric.core.async.Task.Stage;
import org.jspecify.annotations.Nullable;

/**
 * Starts tasks in order, keeps those that the endpoint refuses, and bounds how many are unfinished. Futures are
 * completed outside its lock, since that runs the application's code.
 */
final class Scheduler {
    final AbandonedReceives abandoned;

    private final EndpointStack stack;
    private final long blockMillis;
    private final ReentrantLock lock = new ReentrantLock();
    private final Condition progressed = lock.newCondition();
    private final IdentityHashMap<@Nullable Peer, Lane> lanes = new IdentityHashMap<>();
    private final Set<Lane> backlogged = new LinkedHashSet<>();

    /** The completions that the holder of the lock makes once it has let go. */
    private final ArrayDeque<Runnable> afterwards = new ArrayDeque<>();

    /** Those that are left to the progress thread, which may be replaced between any two. */
    private final Queue<Runnable> forProgress = new ConcurrentLinkedQueue<>();

    /** The ends of the list of tasks that have room in a lane. */
    private @Nullable Task<?> oldest;

    private @Nullable Task<?> youngest;
    private long endedTransmits;
    private volatile boolean anyBacklog;

    Scheduler(EndpointStack stack, long blockMillis) {
        this.stack = stack;
        this.blockMillis = blockMillis;
        abandoned = new AbandonedReceives(this, stack.domain().buffers());
    }

    /** Starts a task, or queues it. It is prepared only once there is room, since that may copy an array. */
    void submit(Task<?> task) {
        try {
            if (admit(task)) {
                task.prepare();
                locked(() -> begin(task));
            }
        } catch (FabricException e) {
            dismiss(task);
            task.fail(e);
        } catch (RuntimeException | Error e) {
            dismiss(task);
            throw e;
        }
    }

    /** Offers the endpoint what it has refused, and returns a completion that is due, if there is one. */
    @Nullable
    Runnable retry() {
        if (anyBacklog) {
            lock.lock();
            try {
                backlogged.removeIf(this::drain);
                anyBacklog = !backlogged.isEmpty();
                progressed.signalAll();
            } finally {
                unlockForProgress();
            }
        }
        return forProgress.poll();
    }

    /** Waits for the transmits that the endpoint has refused so far to begin, for as long as others keep ending. */
    void linger(long nanos) {
        long left = GuardedFuture.inStage() ? 0 : nanos;
        boolean interrupted = false;
        lock.lock();
        try {
            while (left > 0 && backlogged.stream().anyMatch(Lane::transmits)) {
                long ended = endedTransmits;
                try {
                    left = progressed.awaitNanos(left);
                } catch (InterruptedException e) {
                    interrupted = true;
                }
                left = endedTransmits == ended ? left : nanos;
            }
        } finally {
            lock.unlock();
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    /** Once the endpoint has closed, leaves the failure of every unfinished task to {@link #retry}. */
    void close(FabricException cause) {
        lock.lock();
        try {
            backlogged.removeIf(this::drain);
            abandoned.close(cause);
            // A task that is only admitted is still its caller's, who will find the endpoint closed.
            for (Task<?> task : tasks()) {
                if (task.stage != Stage.ADMITTED) {
                    afterwards(() -> task.fail(cause));
                    leave(task, Stage.ENDED);
                }
            }
        } finally {
            unlockForProgress();
        }
    }

    /** Takes the completion of a task's operation, and returns whether the task is to end with it. */
    boolean end(Task<?> task, Completion completion) {
        lock.lock();
        try {
            if (task.staleCompletions > 0 || task.stage != Stage.STARTED) {
                task.staleCompletions--;
                return false;
            }
            if (task instanceof Receive receive) {
                return !abandoned.keep(receive, completion);
            }
            endedTransmits++;
            leave(task, Stage.ENDED);
            return true;
        } finally {
            unlockForProgress();
        }
    }

    /** Returns a completion that {@link #end} has made due, if there is one. */
    @Nullable
    Runnable due() {
        return forProgress.poll();
    }

    /** Returns whether a task was given up before it had any effect. A message that it holds stays for another. */
    boolean withdraw(Task<?> task) {
        lock.lock();
        try {
            if (task instanceof Receive receive && (task.stage == Stage.HOLDING || task.stage == Stage.SUSPENDED)) {
                return receive.disown();
            }
            return takeBack(task, Stage.ENDED);
        } finally {
            lock.unlock();
        }
    }

    /** Runs an action under the lock, and then the completions that it has asked for. */
    void locked(Runnable action) {
        List<Runnable> due;
        lock.lock();
        try {
            action.run();
        } finally {
            due = afterwards.isEmpty() ? List.of() : List.copyOf(afterwards);
            afterwards.clear();
            lock.unlock();
        }
        due.forEach(Runnable::run);
    }

    // The rest needs the lock held.

    void afterwards(Runnable completion) {
        afterwards.addLast(completion);
    }

    /** Takes a task out of its lane, unless its operation is beyond recall. */
    boolean takeBack(Task<?> task, Stage stage) {
        if (task.stage == Stage.WAITING) {
            lane(task).waiting.remove(task);
            // The endpoint may accept the one behind it.
            stack.queue().signal();
        } else if (task.stage == Stage.STARTED && task.peer == null && cancel(task)) {
            task.staleCompletions++;
        } else if (task.stage != Stage.INHERITING) {
            return false;
        }
        leave(task, stage);
        return true;
    }

    /** Gives a suspended receive its room again, whatever the limit. */
    void readmit(Receive receive) {
        lanes.computeIfAbsent(null, peer -> new Lane(null, lock)).enterNow(receive);
        link(receive);
    }

    /** Begins a receive that has room, and that has been held up. */
    void restart(Receive receive) {
        receive.stage = Stage.ADMITTED;
        try {
            begin(receive);
        } catch (FabricException e) {
            leave(receive, Stage.ENDED);
            afterwards(() -> receive.fail(e));
        }
    }

    /** Frees a task's room, if it has any. */
    void leave(Task<?> task, Stage stage) {
        if (task.stage != Stage.NEW) {
            Lane lane = lane(task);
            lane.leave(task);
            forgetIfEmpty(task.peer, lane);
            unlink(task);
        }
        task.stage = stage;
        if (task instanceof Receive receive) {
            abandoned.forget(receive);
        }
    }

    /** Returns the tasks that have room in a lane, oldest first. */
    List<Task<?>> tasks() {
        List<Task<?>> tasks = new ArrayList<>();
        for (Task<?> task = oldest; task != null; task = task.younger) {
            tasks.add(task);
        }
        return tasks;
    }

    /** Returns false if a receive has got its message without needing room. */
    private boolean admit(Task<?> task) {
        if (task instanceof Receive receive && abandoned.claimAtOnce(receive)) {
            return false;
        }
        lock.lock();
        try {
            Lane lane = lanes.computeIfAbsent(task.peer, peer -> new Lane(peer, lock));
            try {
                if (task.peer == null && !lane.hasRoomFor(task)) {
                    abandoned.makeRoom();
                }
                lane.enter(task, GuardedFuture.inStage() ? 0 : TimeUnit.MILLISECONDS.toNanos(blockMillis));
                task.stage = Stage.ADMITTED;
                link(task);
                return true;
            } finally {
                forgetIfEmpty(task.peer, lane);
            }
        } finally {
            lock.unlock();
        }
    }

    private void begin(Task<?> task) {
        if (task instanceof Receive receive && abandoned.claim(receive)) {
            return;
        }
        Lane lane = lane(task);
        if (lane.waiting.isEmpty() && task.start()) {
            task.stage = Stage.STARTED;
            return;
        }
        task.stage = Stage.WAITING;
        lane.waiting.addLast(task);
        anyBacklog = true;
        if (backlogged.add(lane)) {
            // A wait ends when back-pressure eases only if its own thread was refused.
            stack.queue().signal();
        }
    }

    /** Frees the room of a task that has failed before its caller got it. */
    private void dismiss(Task<?> task) {
        locked(() -> {
            if (task.stage == Stage.ADMITTED) {
                leave(task, Stage.ENDED);
            }
        });
    }

    /** Returns whether nothing is left waiting in the lane. */
    private boolean drain(Lane lane) {
        while (!lane.waiting.isEmpty()) {
            Task<?> task = lane.waiting.getFirst();
            try {
                if (!task.start()) {
                    return false;
                }
                task.stage = Stage.STARTED;
            } catch (RuntimeException e) {
                leave(task, Stage.ENDED);
                afterwards(() -> task.fail(e instanceof ClosedException cause ? canceled(cause) : e));
            }
            lane.waiting.removeFirst();
        }
        return true;
    }

    private boolean cancel(Task<?> task) {
        try {
            return stack.endpoint().cancel(task);
        } catch (ClosedException e) {
            return false;
        }
    }

    private void unlockForProgress() {
        try {
            while (!afterwards.isEmpty()) {
                forProgress.add(afterwards.getFirst());
                afterwards.removeFirst();
            }
        } finally {
            lock.unlock();
        }
    }

    private Lane lane(Task<?> task) {
        return requireNonNull(lanes.get(task.peer));
    }

    private void forgetIfEmpty(@Nullable Peer peer, Lane lane) {
        if (lane.isEmpty()) {
            lanes.remove(peer);
        }
    }

    private void link(Task<?> task) {
        task.older = youngest;
        if (youngest == null) {
            oldest = task;
        } else {
            youngest.younger = task;
        }
        youngest = task;
    }

    private void unlink(Task<?> task) {
        if (task.older == null) {
            oldest = task.younger;
        } else {
            task.older.younger = task.younger;
        }
        if (task.younger == null) {
            youngest = task.older;
        } else {
            task.younger.older = task.older;
        }
        task.older = null;
        task.younger = null;
    }

    private static FabricException canceled(ClosedException cause) {
        return new FabricException(ErrorCode.CANCELED, "canceled before it began: " + cause.getMessage(), cause);
    }
}
