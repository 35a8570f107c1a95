package org.fabric.itest.conformance;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.time.Duration;
import java.util.LinkedList;
import java.util.List;
import java.util.function.BooleanSupplier;
import org.fabric.api.ClosedException;
import org.fabric.api.CompletionHandler;
import org.fabric.api.CompletionQueue;

/** A completion queue, and the completions that were read from it but that the test has not taken yet. */
final class Inbox {
    static final CompletionHandler IGNORE = completion -> {};

    /** Long, so that a wait ends because the provider wakes it, and not because it tries again. */
    private static final Duration SLEEP = Duration.ofSeconds(2);

    final CompletionQueue queue;

    private final Node node;
    private final List<Outcome> unread = new LinkedList<>();
    private final CompletionHandler keep = completion -> unread.add(Outcome.of(completion));

    Inbox(Node node, CompletionQueue queue) {
        this.node = node;
        this.queue = queue;
    }

    /** Waits for the next completion with this context, which is null for injects and for what peers started. */
    Outcome take(Object context) throws InterruptedException {
        node.waitFor(context == null ? "a completion with no context" : context, () -> holds(context), this::sleep);
        Outcome outcome = unread.stream()
                .filter(candidate -> candidate.context() == context)
                .findFirst()
                .orElseThrow();
        unread.remove(outcome);
        return outcome;
    }

    /** Repeats a call until it is accepted. */
    void retry(Object what, BooleanSupplier call) throws InterruptedException {
        node.waitFor("room for " + what, call::getAsBoolean, this::sleep);
    }

    /** Reads what is ready, and returns whether a completion has this context. */
    boolean hasEnded(Object context) {
        drain();
        return holds(context);
    }

    void assertEmpty() {
        drain();
        assertEquals(List.of(), unread, "completions that nothing asked for");
    }

    void drain() {
        try {
            int count;
            do {
                count = queue.poll(keep);
            } while (count > 0);
        } catch (ClosedException drained) {
            // Tests close queues, and this one has nothing left.
        }
    }

    private boolean holds(Object context) {
        return unread.stream().anyMatch(outcome -> outcome.context() == context);
    }

    private void sleep() throws InterruptedException {
        queue.await(keep, SLEEP);
    }
}
