package org.fabric.util.endpoint.operation;

import java.util.Map;
import java.util.function.BiPredicate;
import org.fabric.api.Counter;
import org.fabric.api.EndpointOptions;
import org.fabric.api.Info;
import org.fabric.util.address.ToolkitAddressVector;
import org.fabric.util.memory.Atomic;
import org.fabric.util.memory.BufferGate;
import org.fabric.util.memory.Regions;
import org.fabric.util.queue.ToolkitCompletionQueue;
import org.fabric.util.queue.ToolkitCounter;

/**
 * What an endpoint is opened with, checked and in the toolkit's types.
 *
 * @param info its entry
 * @param gate admits its buffers
 * @param index finds the pending operations of its domain
 * @param regions what peers may reach through it
 * @param vector its peers
 * @param transmitQueue where what it starts towards a peer ends
 * @param receiveQueue where everything else ends
 * @param counters the counters of its options
 * @param options its other options
 * @param maxAtomicBytes the most bytes of operands in one atomic
 * @param performs whether its device can do an atomic, with or without fetching
 */
public record Bindings(
        Info info,
        BufferGate gate,
        OperationIndex index,
        Regions regions,
        ToolkitAddressVector vector,
        ToolkitCompletionQueue transmitQueue,
        ToolkitCompletionQueue receiveQueue,
        Map<Counter.Event, ToolkitCounter> counters,
        EndpointOptions options,
        int maxAtomicBytes,
        BiPredicate<Atomic, Boolean> performs) {}
