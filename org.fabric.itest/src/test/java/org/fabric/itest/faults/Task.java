package org.fabric.itest.faults;

import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;

/** Work on a thread of its own, whose failure reaches whoever joins it. */
public final class Task<T> {
    final Thread thread;

    private final FutureTask<T> result;

    public Task(String name, Callable<T> work) {
        result = new FutureTask<>(work);
        thread = new Thread(result, name);
        thread.setDaemon(true);
        thread.start();
    }

    public static Task<Void> run(String name, Script work) {
        return new Task<>(name, () -> {
            work.run();
            return null;
        });
    }

    public boolean isDone() {
        return result.isDone();
    }

    public T join() throws InterruptedException {
        thread.join(Station.PATIENCE.toMillis());
        if (thread.isAlive()) {
            AssertionError hang = new AssertionError(thread.getName() + " hangs here");
            hang.setStackTrace(thread.getStackTrace());
            throw hang;
        }
        try {
            return result.get();
        } catch (ExecutionException e) {
            throw new AssertionError(thread.getName() + " failed: " + e.getCause(), e.getCause());
        }
    }
}
