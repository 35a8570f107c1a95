package org.fabric.core.async;

import java.time.Duration;
import java.time.temporal.ChronoUnit;
import org.fabric.api.ClosedException;
import org.fabric.api.Completion;
import org.fabric.api.CompletionHandler;
import org.fabric.api.EndpointStack;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Waits on one endpoint's queue and completes its futures, until the endpoint has closed and nothing is left. */
final class ProgressThread extends Thread {
    private static final Logger LOG = LoggerFactory.getLogger(ProgressThread.class);
    private static final Duration FOREVER = ChronoUnit.FOREVER.getDuration();

    private final EndpointStack stack;
    private final Scheduler scheduler;
    private final CompletionHandler handler = this::handle;

    ProgressThread(EndpointStack stack, Scheduler scheduler) {
        super("fabric-progress " + stack.endpoint().address().withoutSecret());
        this.stack = stack;
        this.scheduler = scheduler;
        setDaemon(true);
    }

    @Override
    public void run() {
        try {
            serve();
        } catch (RuntimeException | Error e) {
            // Nothing else would ever end the futures.
            LOG.error("Closing {}, whose progress has failed", stack.endpoint(), e);
        }
        try {
            stack.close();
        } finally {
            serve();
            scheduler.drain();
        }
    }

    /** Waits until every future has completed, unless a stage calls it: two that closed each other would hang. */
    void awaitEnd() {
        boolean interrupted = false;
        while (isAlive() && !(currentThread() instanceof ProgressThread)) {
            try {
                join();
            } catch (InterruptedException e) {
                interrupted = true;
            }
        }
        if (interrupted) {
            currentThread().interrupt();
        }
    }

    private void serve() {
        while (true) {
            try {
                scheduler.retry();
                stack.queue().await(handler, FOREVER);
            } catch (ClosedException e) {
                return;
            } catch (InterruptedException e) {
                LOG.debug("A stage has interrupted the thread of {}, which carries on", stack.endpoint());
            }
        }
    }

    private void handle(Completion completion) {
        if (completion.context() instanceof Task<?> task) {
            scheduler.end(task, completion);
        } else if (completion.failed()) {
            LOG.warn("{}: {}", stack.endpoint(), completion.errorMessage());
        }
    }
}
