package org.fabric.itest.bench;

import java.time.Duration;
import java.util.EnumSet;
import java.util.function.UnaryOperator;
import org.fabric.api.Access;
import org.fabric.api.Address;
import org.fabric.api.AtomicOp;
import org.fabric.api.Buffer;
import org.fabric.api.Capability;
import org.fabric.api.Completion;
import org.fabric.api.CompletionHandler;
import org.fabric.api.CompletionQueue;
import org.fabric.api.Datatype;
import org.fabric.api.EndpointStack;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Hints;
import org.fabric.api.Peer;
import org.fabric.api.RdmEndpoint;
import org.fabric.api.RemoteRegion;
import org.fabric.api.Span;
import org.fabric.api.Threading;
import org.fabric.api.TransmitFlags;

/** One side's endpoint, and the traffic that it leads or follows. */
final class Player implements CompletionHandler, AutoCloseable {
    // What a message tells the follower.
    static final long AGAIN = 0;
    static final long PAUSE = 1;
    static final long STOP = 2;

    private static final long TAG = 1;
    private static final int SIZE = 8;
    private static final int INCOMING = 128;
    private static final int EXPOSED = 256;
    private static final Duration PATIENCE = Duration.ofSeconds(10);

    private final Scenario scenario;
    private final EndpointStack stack;
    private final RdmEndpoint endpoint;
    private final CompletionQueue queue;
    private final Buffer buffer;
    private final Span operand;
    private final Span result;
    private Peer peer;
    private RemoteRegion region;
    private long completed;
    private long awaited;

    Player(FabricRegistry registry, String provider, Scenario scenario) {
        this.scenario = scenario;
        stack = registry.openRdmEndpoint(
                Hints.builder()
                        .provider(provider)
                        .caps(EnumSet.of(Capability.TAGGED, Capability.RMA, Capability.ATOMIC))
                        .threading(scenario == Scenario.THREAD_SAFE ? Threading.SAFE : Threading.DOMAIN)
                        .build(),
                1024);
        endpoint = stack.endpoint();
        queue = stack.queue();
        buffer = stack.domain().buffers().allocate(4096);
        operand = buffer.span(0, SIZE);
        result = buffer.span(INCOMING, SIZE);
        post();
        post();
    }

    /** Meets the other side; {@code swap} trades a line of text with it. */
    void meet(UnaryOperator<String> swap) {
        peer = stack.peers().insert(Address.parse(swap.apply(endpoint.address().toString())));
        RemoteRegion own = stack.domain()
                .register(buffer.span(EXPOSED, SIZE), EnumSet.of(Access.REMOTE_READ, Access.REMOTE_WRITE))
                .remote();
        region = new RemoteRegion(
                Long.parseLong(swap.apply(Long.toString(own.base()))),
                Long.parseLong(swap.apply(Long.toString(own.key()))),
                SIZE);
    }

    /** Exchanges a message with a player of this process. */
    void greet(Player other) throws InterruptedException {
        Peer usual = peer;
        peer = stack.peers().insert(other.endpoint.address());
        other.peer = other.stack.peers().insert(endpoint.address());
        send(AGAIN);
        other.awaitCompletion();
        other.send(AGAIN);
        awaitCompletion();
        peer = usual;
    }

    /** Leads a round for each element of an array, and fills it with the time at which that round was under way. */
    void lead(long[] times) throws InterruptedException {
        for (int i = 0; i < times.length; i++) {
            start();
            times[i] = System.nanoTime();
            awaitCompletion();
        }
    }

    /** Ends the follower's {@link #follow()}. */
    void tell(long word) throws InterruptedException {
        send(word);
        awaitCompletion();
    }

    /** Answers messages, and returns the first word that is not {@link #AGAIN}. */
    long follow() throws InterruptedException {
        long word;
        do {
            awaitCompletion();
            word = buffer.getLong(INCOMING);
            send(word);
        } while (word == AGAIN);
        return word;
    }

    @Override
    public void onCompletion(Completion completion) {
        completion.throwIfFailed();
        completed++;
    }

    @Override
    public void close() {
        stack.close();
    }

    private void start() {
        if (!scenario.isOneSided()) {
            send(AGAIN);
            return;
        }
        while (!access()) {
            queue.poll(this);
        }
    }

    private boolean access() {
        return switch (scenario) {
            case WRITE -> endpoint.write(peer, buffer, 0, SIZE, region, 0, null);
            case READ -> endpoint.read(peer, buffer, INCOMING, SIZE, region, 0, null);
            default ->
                endpoint.fetchAtomic(
                        peer, AtomicOp.SUM, Datatype.INT64, operand, result, region, 0, TransmitFlags.NONE, null);
        };
    }

    private void send(long word) {
        buffer.putLong(0, word);
        while (!endpoint.injectTagged(peer, TAG, buffer, 0, SIZE)) {
            queue.poll(this);
        }
        post();
    }

    private void post() {
        while (!endpoint.receiveTagged(TAG, buffer, INCOMING, SIZE, null)) {
            queue.poll(this);
        }
    }

    private void awaitCompletion() throws InterruptedException {
        awaited++;
        while (completed < awaited) {
            if (scenario == Scenario.SLEEPING) {
                queue.await(this, PATIENCE);
            } else {
                queue.poll(this);
            }
        }
    }
}
