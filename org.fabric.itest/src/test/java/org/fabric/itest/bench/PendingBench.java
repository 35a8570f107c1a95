package org.fabric.itest.bench;

import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import org.fabric.api.Access;
import org.fabric.api.Address;
import org.fabric.api.AsyncEndpoint;
import org.fabric.api.Buffer;
import org.fabric.api.Capability;
import org.fabric.api.Completion;
import org.fabric.api.EndpointStack;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Hints;
import org.fabric.api.Peer;
import org.fabric.api.ReceiveFlags;

/**
 * The cost of ending one new receive while many others, which have an ignore mask, are pending; and likewise of closing a region, and of evicting or removing a peer. It prints lines in the
 * form of {@link ApplicationBench}'s, each with the least nanoseconds that any batch took for one receive.
 */
public final class PendingBench {
    private static final int[] COUNTS = {1000, 60_000};
    private static final int ROUNDS = 3;
    private static final int BATCH = 50;
    private static final long SPELL_NANOS = 100_000_000;
    private static final long TAG = -1;
    private static final Hints HINTS = Hints.builder()
            .provider("shm")
            .caps(Set.of(Capability.TAGGED, Capability.RMA, Capability.DIRECTED_RECV))
            .build();

    private final FabricRegistry registry = FabricRegistry.load();
    private final Map<String, Double> least = new TreeMap<>();

    private PendingBench() {}

    public static void main(String[] arguments) {
        PendingBench bench = new PendingBench();
        for (int round = 0; round < ROUNDS; round++) {
            for (int count : COUNTS) {
                bench.measurePolling(count);
                bench.measureFutures(count);
                bench.measureRegions(count);
                bench.measureEviction(count);
                bench.measurePeers(count);
            }
        }
        bench.least.forEach((row, nanos) -> System.out.printf(Locale.ROOT, "%s %.1f 0 0%n", row, nanos));
    }

    private void measurePolling(int count) {
        try (EndpointStack stack = registry.openRdmEndpoint(HINTS, 1024)) {
            Peer self = stack.peers().insert(stack.endpoint().address());
            Buffer shared = stack.domain().buffers().allocate(Long.BYTES);
            for (int i = 0; i < count; i++) {
                require(stack.endpoint()
                        .receiveTagged(null, 2L * i, 1, shared, 0, Long.BYTES, ReceiveFlags.NONE, new Object()));
            }
            measure("cancel-" + count, () -> {
                require(stack.endpoint().cancel(post(stack, shared)));
                awaitCompletion(stack, Completion::failed);
            });
            measure("buffer-close-" + count, () -> {
                try (Buffer own = stack.domain().buffers().wrap(new byte[Long.BYTES])) {
                    post(stack, own);
                }
                awaitCompletion(stack, Completion::failed);
            });
            measure("exact-tag-" + count, () -> {
                post(stack, shared);
                while (!stack.endpoint().injectTagged(self, TAG, shared, 0, Long.BYTES)) {
                    stack.queue().poll(Completion::throwIfFailed, 0);
                }
                awaitCompletion(stack, completion -> !completion.failed());
            });
        }
    }

    private void measureFutures(int count) {
        try (AsyncEndpoint endpoint = registry.openAsyncEndpoint(HINTS)) {
            for (int i = 0; i < count; i++) {
                endpoint.receive(null, 2L * i, 1, Long.BYTES);
            }
            measure(
                    "future-cancel-" + count,
                    () -> require(endpoint.receive(TAG, Long.BYTES).cancel(false)));
        }
    }

    private void measureRegions(int count) {
        try (EndpointStack stack = registry.openRdmEndpoint(HINTS, 1024)) {
            Buffer memory = stack.domain().buffers().allocate(Long.BYTES);
            for (int i = 0; i < count; i++) {
                stack.domain().register(memory, Set.of(Access.REMOTE_READ));
            }
            measure(
                    "region-close-" + count,
                    () -> stack.domain()
                            .register(memory, Set.of(Access.REMOTE_READ))
                            .close());
        }
    }

    /** Each evicted peer has one unexpected message, among many of another peer. */
    private void measureEviction(int count) {
        try (EndpointStack stack = registry.openRdmEndpoint(HINTS, 1024)) {
            sendUnexpected(stack, stack, count);
            for (int i = 0; i < BATCH; i++) {
                try (EndpointStack sender = registry.openRdmEndpoint(HINTS, 1024)) {
                    sendUnexpected(sender, stack, 1);
                    Peer peer = stack.peers().insert(sender.endpoint().address());
                    long start = System.nanoTime();
                    stack.peers().evict(peer);
                    least.merge("evict-" + count, (double) (System.nanoTime() - start), Math::min);
                }
            }
        }
    }

    /** A receive has named each peer, so the endpoint has state for them all. */
    private void measurePeers(int count) {
        try (EndpointStack stack = registry.openRdmEndpoint(HINTS, 1024)) {
            Buffer memory = stack.domain().buffers().allocate(Long.BYTES);
            for (int i = 0; i < count; i++) {
                insertAndName(stack, "fi_shm://absent-" + i, memory);
            }
            measure(
                    "peer-remove-" + count,
                    () -> stack.peers().remove(insertAndName(stack, "fi_shm://absent", memory)));
        }
    }

    private static Peer insertAndName(EndpointStack stack, String address, Buffer memory) {
        Peer peer = stack.peers().insert(Address.parse(address));
        Object context = new Object();
        require(stack.endpoint().receiveTagged(peer, TAG, 0, memory, 0, Long.BYTES, ReceiveFlags.NONE, context));
        stack.endpoint().cancel(context);
        awaitCompletion(stack, Completion::failed);
        return peer;
    }

    private static void sendUnexpected(EndpointStack from, EndpointStack to, int count) {
        Peer peer = from.peers().insert(to.endpoint().address());
        Buffer empty = from.domain().buffers().wrap(new byte[0]);
        long total = to.endpoint().statistics().get("unexpected.messages") + count;
        for (int sent = 0; to.endpoint().statistics().get("unexpected.messages") < total; ) {
            while (sent < count && from.endpoint().injectTagged(peer, sent, empty, 0, 0)) {
                sent++;
            }
            to.queue().poll(Completion::throwIfFailed);
        }
    }

    private void measure(String row, Runnable step) {
        long start = System.nanoTime();
        long now = start;
        while (now - start < SPELL_NANOS) {
            long batchStart = now;
            for (int i = 0; i < BATCH; i++) {
                step.run();
            }
            now = System.nanoTime();
            least.merge(row, (double) (now - batchStart) / BATCH, Math::min);
        }
    }

    /** Posts a receive for the exact tag, and returns its context. */
    private static Object post(EndpointStack stack, Buffer buffer) {
        Object context = new Object();
        require(stack.endpoint().receiveTagged(TAG, buffer, 0, Long.BYTES, context));
        return context;
    }

    private static void awaitCompletion(EndpointStack stack, Predicate<Completion> expected) {
        int ended;
        do {
            ended = stack.queue().poll(completion -> require(expected.test(completion)));
        } while (ended == 0);
    }

    private static void require(boolean outcome) {
        if (!outcome) {
            throw new IllegalStateException("an operation did not go as the benchmark expects");
        }
    }
}
