package org.fabric.util.queue;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Optional;
import java.util.Queue;
import org.fabric.api.Event;
import org.fabric.api.EventQueue;
import org.fabric.util.lifecycle.Resource;
import org.fabric.util.progress.Engine;
import org.jspecify.annotations.Nullable;

/** An event queue. What it holds is bounded by its endpoints: two events for each, and the backlog of each listener. */
public final class ToolkitEventQueue extends Resource implements EventQueue {
    private final Queue<Event> events = new ArrayDeque<>();

    public ToolkitEventQueue(Engine engine) {
        super(engine, "event queue");
    }

    /** Appends an event. The engine's lock must be held. */
    public void add(Event event) {
        events.add(event);
        engine.wakeWaiters();
    }

    @Override
    public Optional<Event> poll() {
        engine.lock();
        try {
            return Optional.ofNullable(take());
        } finally {
            engine.unlock();
        }
    }

    @Override
    public Optional<Event> await(Duration timeout) throws InterruptedException {
        long timeoutNanos = Engine.nanos(timeout);
        long start = engine.clock().nanoTime();
        engine.lock();
        try {
            Event event;
            do {
                event = take();
            } while (event == null && engine.idle(start, timeoutNanos));
            return Optional.ofNullable(event);
        } finally {
            engine.unlock();
        }
    }

    @Override
    protected void release(String reason) {
        // The events stay, to be drained.
    }

    private @Nullable Event take() {
        if (!isReleased()) {
            engine.progress();
        } else if (events.isEmpty()) {
            throw closedException();
        }
        return events.poll();
    }
}
