package org.fabric.api;

import static java.util.Objects.requireNonNull;

import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The choices that are fixed when an endpoint is opened. Immutable: each {@code with} method returns a copy. */
public final class EndpointOptions {
    private static final EndpointOptions DEFAULTS = new EndpointOptions(null, Map.of(), false, 64);

    private final @Nullable CompletionQueue receiveQueue;
    private final Map<Counter.Event, Counter> counters;
    private final boolean selectiveCompletion;
    private final long minMultiReceive;

    private EndpointOptions(
            @Nullable CompletionQueue receiveQueue,
            Map<Counter.Event, Counter> counters,
            boolean selectiveCompletion,
            long minMultiReceive) {
        this.receiveQueue = receiveQueue;
        this.counters = counters;
        this.selectiveCompletion = selectiveCompletion;
        this.minMultiReceive = minMultiReceive;
    }

    /**
     * Returns the options with one queue, no counters, every completion reported, and a multi-receive minimum of 64
     * bytes.
     */
    public static EndpointOptions defaults() {
        return DEFAULTS;
    }

    /** Sends the completions of receives, peeks and peers' writes to a queue of their own. */
    public EndpointOptions withReceiveQueue(CompletionQueue queue) {
        return new EndpointOptions(requireNonNull(queue), counters, selectiveCompletion, minMultiReceive);
    }

    /** Counts one kind of event. An event has one counter; a counter can serve many events and endpoints. */
    public EndpointOptions withCounter(Counter.Event event, Counter counter) {
        Map<Counter.Event, Counter> all = new HashMap<>(counters);
        all.put(event, counter);
        return new EndpointOptions(receiveQueue, Map.copyOf(all), selectiveCompletion, minMultiReceive);
    }

    /**
     * Reports a success only if its operation has the {@code COMPLETION} flag. Errors and peeks are always reported.
     */
    public EndpointOptions withSelectiveCompletion() {
        return new EndpointOptions(receiveQueue, counters, true, minMultiReceive);
    }

    /** Releases a multi-receive buffer as soon as fewer than this many bytes are left in it; at least 1. */
    public EndpointOptions withMinMultiReceive(long bytes) {
        if (bytes < 1) {
            throw FabricException.invalid("the multi-receive minimum must be at least 1 byte, not %d", bytes);
        }
        return new EndpointOptions(receiveQueue, counters, selectiveCompletion, bytes);
    }

    /** Returns the queue of {@link #withReceiveQueue}, if there is one. */
    public Optional<CompletionQueue> receiveQueue() {
        return Optional.ofNullable(receiveQueue);
    }

    /** Returns the counters of {@link #withCounter}. */
    public Map<Counter.Event, Counter> counters() {
        return counters;
    }

    /** Returns whether {@link #withSelectiveCompletion()} applies. */
    public boolean selectiveCompletion() {
        return selectiveCompletion;
    }

    /** Returns the bytes of {@link #withMinMultiReceive}. */
    public long minMultiReceive() {
        return minMultiReceive;
    }
}
