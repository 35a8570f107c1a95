package org.fabric.prov.verbs.device;

import java.util.ArrayDeque;
import java.util.Queue;
import org.fabric.util.progress.Driver;
import org.fabric.util.progress.Engine;

/** Tasks that must not run inside a listener's call, such as those that drain a completion queue. */
public final class DeferredTasks implements Driver {
    private final Engine engine;
    private final Queue<Runnable> tasks = new ArrayDeque<>();

    /** The caller adds it to the engine's drivers. */
    public DeferredTasks(Engine engine) {
        this.engine = engine;
    }

    /** Runs a task at the next progress. */
    public void add(Runnable task) {
        tasks.add(task);
        engine.wakeWaiters();
    }

    @Override
    public int progress() {
        int work = 0;
        for (; !tasks.isEmpty(); work++) {
            tasks.remove().run();
        }
        return work;
    }

    @Override
    public long prepareToSleep() {
        return tasks.isEmpty() ? FOREVER : 0;
    }
}
