package org.fabric.shell.deploy;

import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;
import org.osgi.framework.Bundle;
import org.osgi.framework.BundleContext;
import org.osgi.framework.Constants;
import org.osgi.framework.wiring.FrameworkWiring;

/**
 * Starts, stops and changes bundles. Those calls run the bundle's own code, which may throw or never return, so each
 * has a thread of its own and a time limit, and a failure becomes a warning.
 */
final class Lifecycle {
    private final FrameworkWiring wiring;
    private final Warnings warnings;
    private final Supplier<Duration> limit;
    private final Map<Bundle, Future<?>> overdue = new ConcurrentHashMap<>();

    Lifecycle(BundleContext context, Warnings warnings, Supplier<Duration> limit) {
        wiring = context.getBundle(Constants.SYSTEM_BUNDLE_ID).adapt(FrameworkWiring.class);
        this.warnings = warnings;
        this.limit = limit;
    }

    boolean start(Bundle bundle) throws InterruptedException {
        return run(bundle, "started", () -> bundle.start(Bundle.START_ACTIVATION_POLICY));
    }

    boolean stop(Bundle bundle) throws InterruptedException {
        return run(bundle, "stopped", () -> bundle.stop(Bundle.STOP_TRANSIENT));
    }

    /** Rewires the users of bundles that were updated or removed, and attaches the fragments that can be. */
    void refresh() throws InterruptedException {
        if (!wiring.getRemovalPendingBundles().isEmpty()) {
            CountDownLatch done = new CountDownLatch(1);
            wiring.refreshBundles(null, event -> done.countDown());
            if (!done.await(limit.get().toMillis(), TimeUnit.MILLISECONDS)) {
                warnings.warn("deploy/", "the users of a changed bundle have not restarted in time");
            }
        }
        wiring.resolveBundles(null);
    }

    /** Returns whether a call that passed the time limit is still running. The framework cannot stop then. */
    boolean isStuck() {
        return !overdue.values().stream().allMatch(Future::isDone);
    }

    /**
     * Returns whether the call has succeeded.
     *
     * @param participle what the call does to the bundle, for messages
     */
    boolean run(Bundle bundle, String participle, Call call) throws InterruptedException {
        String file = bundle.getLocation();
        overdue.values().removeIf(Future::isDone);
        if (overdue.containsKey(bundle)) {
            warnings.warn(file, "not " + participle + ", as its code has still not returned");
            return false;
        }
        FutureTask<Boolean> task = new FutureTask<>(() -> {
            call.run();
            return true;
        });
        new Thread(task, "fabric-deploy " + bundle.getSymbolicName()).start();
        long millis = limit.get().toMillis();
        try {
            return task.get(millis, TimeUnit.MILLISECONDS);
        } catch (ExecutionException e) {
            warnings.warn(file, "not " + participle, e.getCause() == null ? e : e.getCause());
        } catch (TimeoutException e) {
            overdue.put(bundle, task);
            warnings.warn(
                    file, "not " + participle + " after " + Deployer.TIMEOUT + "=" + millis + "; going on without it");
        }
        return false;
    }

    @FunctionalInterface
    interface Call {
        void run() throws Exception;
    }
}
