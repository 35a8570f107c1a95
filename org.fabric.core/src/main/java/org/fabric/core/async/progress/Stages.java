package org.fabric.core.async.progress;

/** Knows whether the current thread is running stages. Other futures depend on such a thread, so it must not wait. */
public final class Stages {
    private static final ThreadLocal<Boolean> RUNNING = new ThreadLocal<>();

    private Stages() {}

    /** Returns whether the caller is a stage that the completion of an endpoint's future has run. */
    public static boolean isCallerInStage() {
        return RUNNING.get() != null;
    }

    static void enter() {
        RUNNING.set(true);
    }

    static void leave() {
        RUNNING.remove();
    }
}
