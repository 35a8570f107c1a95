package org.fabric.examples.plain;

import static org.fabric.api.Capability.RMA;
import static org.fabric.api.Capability.TAGGED;

import java.time.Duration;
import java.util.EnumSet;
import org.fabric.api.Address;
import org.fabric.api.Buffer;
import org.fabric.api.Completion;
import org.fabric.api.CompletionQueue;
import org.fabric.api.EndpointStack;
import org.fabric.api.EndpointType;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Hints;
import org.fabric.api.Peer;
import org.fabric.api.RdmEndpoint;

/** Adds up numbers from another process, with a progress loop of its own. It is run as {@link Hello} is. */
public final class Polling {
    private static final long TAG = 1;
    private static final int COUNT = 1000;
    private static final Duration PATIENCE = Duration.ofSeconds(1);

    private final RdmEndpoint endpoint;
    private final CompletionQueue queue;
    private final Buffer buffer;
    private int ended;

    private Polling(EndpointStack stack) {
        endpoint = stack.endpoint();
        queue = stack.queue();
        buffer = stack.domain().buffers().allocate(COUNT * 8L);
    }

    public static void main(String[] args) throws InterruptedException {
        Hints hints = Hints.builder()
                .endpointType(EndpointType.RDM)
                .caps(EnumSet.of(TAGGED))
                .preferredCaps(EnumSet.of(RMA))
                .build();
        try (EndpointStack stack = FabricRegistry.load().openRdmEndpoint(hints, 1024)) {
            if (args.length == 0) {
                System.out.println(stack.endpoint().address());
                System.out.println(new Polling(stack).receiveAndAdd());
            } else {
                new Polling(stack).send(stack.peers().insert(Address.parse(args[0])));
            }
        }
    }

    private void send(Peer peer) throws InterruptedException {
        for (int i = 0; i < COUNT; i++) {
            buffer.putLong(8L * i, i);
            while (!endpoint.sendTagged(peer, TAG, buffer, 8L * i, 8, null)) {
                queue.await(this::count, PATIENCE); // Refused for now: make progress, and try again.
            }
        }
        while (ended < COUNT) {
            queue.await(this::count, PATIENCE);
        }
    }

    private long receiveAndAdd() throws InterruptedException {
        long sum = 0;
        for (int i = 0; i < COUNT; i++) {
            while (!endpoint.receiveTagged(TAG, buffer, 0, 8, null)) {
                queue.await(this::count, PATIENCE);
            }
            while (ended == i) {
                queue.await(this::count, PATIENCE);
            }
            sum += buffer.getLong(0);
        }
        return sum;
    }

    private void count(Completion completion) {
        completion.throwIfFailed();
        ended++;
    }
}
