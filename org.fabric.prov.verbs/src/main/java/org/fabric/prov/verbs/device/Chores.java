package org.fabric.prov.verbs.device;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import org.fabric.util.progress.Driver;
import org.fabric.util.progress.Engine;

/** What connections need done outside of a listener's call, or by the clock. */
final class Chores implements Driver {
    private final Engine engine;
    private final Queue<Runnable> waiting = new ArrayDeque<>();
    private final List<Connection> probing = new ArrayList<>();

    Chores(Engine engine) {
        this.engine = engine;
    }

    /** Runs an action at the next progress. */
    void later(Runnable action) {
        waiting.add(action);
        engine.wakeWaiters();
    }

    /** Checks a connection's probe until that has ended. */
    void watch(Connection connection) {
        probing.add(connection);
    }

    @Override
    public int progress() {
        int work = 0;
        while (!waiting.isEmpty()) {
            waiting.remove().run();
            work++;
        }
        return work;
    }

    @Override
    public long prepareToSleep() {
        long nanos = FOREVER;
        for (int i = 0; i < probing.size(); i++) {
            nanos = Math.min(nanos, probing.get(i).probeNanosLeft(System.nanoTime()));
        }
        return waiting.isEmpty() ? nanos : 0;
    }

    @Override
    public int tick(long nanoTime) {
        int work = 0;
        for (int i = probing.size() - 1; i >= 0; i--) {
            long left = probing.get(i).probeNanosLeft(nanoTime);
            if (left == FOREVER) {
                probing.remove(i);
            } else if (left == 0) {
                probing.remove(i).probeOverdue();
                work++;
            }
        }
        return work;
    }
}
