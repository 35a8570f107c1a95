package org.fabric.core.async;

import java.util.concurrent.locks.Lock;
import org.fabric.api.Completion;
import org.fabric.api.CompletionHandler;
import org.fabric.core.async.progress.Poller;
import org.fabric.core.async.schedule.Operation;

/** Gives each completion to the part that its context names. A run of operations ends under one hold of the lock. */
final class CompletionRouter implements Poller.Handler {
    private final Lock lock;
    private final CompletionHandler faults;

    /** Whether the polling thread has the lock. */
    private boolean holding;

    /** Takes what gets the failures that belong to no operation. */
    CompletionRouter(Lock lock, CompletionHandler faults) {
        this.lock = lock;
        this.faults = faults;
    }

    @Override
    @SuppressWarnings("LockNotBeforeTry") // The poller calls endRun in a finally block.
    public void onCompletion(Completion completion) {
        if (completion.context() instanceof Operation<?> operation) {
            if (!holding) {
                lock.lock();
                holding = true;
            }
            operation.onCompletion(completion);
            return;
        }
        endRun();
        if (completion.context() instanceof CompletionHandler ofCalls) {
            ofCalls.onCompletion(completion);
        } else if (completion.failed()) {
            faults.onCompletion(completion);
        }
    }

    @Override
    public void endRun() {
        if (holding) {
            holding = false;
            lock.unlock();
        }
    }
}
