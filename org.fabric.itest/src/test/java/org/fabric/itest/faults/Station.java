package org.fabric.itest.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.fabric.api.Address;
import org.fabric.api.AddressVector;
import org.fabric.api.Buffer;
import org.fabric.api.Capability;
import org.fabric.api.ClosedException;
import org.fabric.api.Completion;
import org.fabric.api.CompletionQueue;
import org.fabric.api.Domain;
import org.fabric.api.EndpointOptions;
import org.fabric.api.EndpointStack;
import org.fabric.api.EndpointType;
import org.fabric.api.Fabric;
import org.fabric.api.FabricException;
import org.fabric.api.Info;
import org.fabric.api.MsgEndpoint;
import org.fabric.api.Peer;
import org.fabric.api.RdmEndpoint;
import org.fabric.api.ReceiveFlags;
import org.fabric.api.Span;
import org.fabric.api.TransmitFlag;
import org.fabric.api.TransmitFlags;
import org.fabric.itest.support.Connections;
import org.fabric.itest.support.Connector;
import org.fabric.itest.support.Scale;

/**
 * An endpoint with its queue, and a ledger that fails the test if an operation ends twice, or without being accepted.
 * On a connected entry it has a connection to each peer, a message's number travels as remote data, and receives take
 * whatever comes next.
 */
public final class Station implements AutoCloseable {
    /** How long anything may take before the test fails. */
    public static final Duration PATIENCE = Scale.patience(Duration.ofSeconds(20));

    public static final int CAPACITY = 4096;

    /** For a receive that takes any tag. */
    public static final long ANY = -1;

    public final Domain domain;

    public final Info info;
    final Fabric fabric;
    public final CompletionQueue queue;
    public final AddressVector peers;
    public final RdmEndpoint endpoint;
    public final Buffer text;

    /** Completions that belong to no operation of the ledger. */
    public final Queue<Operation> strays = new ConcurrentLinkedQueue<>();

    /** What runs between any two polls. */
    final List<Runnable> chores = new CopyOnWriteArrayList<>();

    /** Null on an unconnected entry. */
    final Connector connector;

    private final Runnable closer;
    private final Set<Operation> pending = ConcurrentHashMap.newKeySet();

    private Station(Fabric fabric, Domain domain, Info info, int capacity) {
        this.fabric = fabric;
        this.domain = domain;
        this.info = info;
        closer = fabric::close;
        queue = domain.openCompletionQueue(capacity);
        peers = domain.openAddressVector();
        connector = isConnected() ? new Connector(domain, info, queue, EndpointOptions.defaults()) : null;
        endpoint = isConnected() ? new Connections() : domain.openRdmEndpoint(info, peers, queue);
        text = Messages.text(domain.buffers(), true);
    }

    /** Takes over what the registry has opened, whose fabric is out of reach. */
    public Station(EndpointStack stack) {
        fabric = null;
        connector = null;
        domain = stack.domain();
        info = stack.endpoint().info();
        closer = stack::close;
        queue = stack.queue();
        peers = stack.peers();
        endpoint = stack.endpoint();
        text = Messages.text(domain.buffers(), true);
    }

    /** Takes over a fabric, and opens a domain in it. */
    public static Station open(Fabric fabric, Info info, int capacity) {
        try {
            return new Station(fabric, fabric.openDomain(info), info, capacity);
        } catch (FabricException e) {
            fabric.close();
            throw e;
        }
    }

    /** Opens another endpoint and queue in this domain. */
    public Station sibling() {
        return new Station(fabric, domain, info, CAPACITY);
    }

    boolean isConnected() {
        return info.endpointType() == EndpointType.MSG;
    }

    boolean has(Capability... capabilities) {
        return info.caps().containsAll(List.of(capabilities));
    }

    public Peer insert(String address) {
        return peers.insert(Address.parse(address));
    }

    /** Swaps addresses with the other process, which does the same; or lets the child connect to the test. */
    public Peer meet(Line line) throws InterruptedException {
        if (isConnected()) {
            return add(line == Line.PARENT ? connector.join(hear(line)) : connector.serve(line::send));
        }
        line.send(endpoint.address());
        return insert(hear(line));
    }

    Peer add(MsgEndpoint connection) {
        return ((Connections) endpoint).add(connection);
    }

    /** Lets a connected domain grow the queues that it keeps for this many connections, before a footprint is taken. */
    void warmUp(int connections) {
        List<MsgEndpoint> ends = new ArrayList<>();
        while (isConnected() && ends.size() < connections) {
            ends.addAll(connector.join(connector));
        }
        ends.forEach(MsgEndpoint::close);
        poll();
    }

    void forget(Peer peer) {
        if (endpoint instanceof Connections connections) {
            connections.remove(peer);
        } else {
            peers.remove(peer);
        }
    }

    /** Makes a call with a new operation as its context. Returns that, or null if the call was refused. */
    Operation attempt(Predicate<Operation> call) {
        Operation operation = new Operation(this);
        pending.add(operation);
        boolean accepted = false;
        try {
            accepted = call.test(operation);
            return accepted ? operation : null;
        } finally {
            if (!accepted) {
                pending.remove(operation);
            }
        }
    }

    /** Repeats a call until it is accepted, and sleeps in between. */
    public Operation start(Predicate<Operation> call) throws InterruptedException {
        AtomicReference<Operation> accepted = new AtomicReference<>();
        sleepUntil("room for an operation", () -> {
            accepted.set(attempt(call));
            return accepted.get() != null;
        });
        return accepted.get();
    }

    /** Sends one of the {@link Messages}, with its number as its tag. */
    public Operation send(Peer peer, long number, int length) throws InterruptedException {
        return send(peer, number, length, TransmitFlags.NONE);
    }

    public Operation send(Peer peer, long number, int length, TransmitFlags flags) throws InterruptedException {
        return start(sending(peer, number, text.span(Messages.offset(number), length), flags));
    }

    Predicate<Operation> sending(Peer peer, long number, Span span, TransmitFlags flags) {
        if (!isConnected()) {
            return context ->
                    endpoint.sendTagged(peer, number, span.buffer(), span.offset(), span.length(), flags, 0, context);
        }
        TransmitFlags numbered = TransmitFlags.of(Stream.of(TransmitFlag.values())
                .filter(flag -> flag == TransmitFlag.REMOTE_DATA || flags.has(flag))
                .toArray(TransmitFlag[]::new));
        return context -> endpoint.send(peer, span.buffer(), span.offset(), span.length(), numbered, number, context);
    }

    /** Injects one of the {@link Messages}, and returns whether it was accepted. */
    boolean inject(Peer peer, long number, int length) {
        return isConnected()
                ? endpoint.inject(peer, text, Messages.offset(number), length, number)
                : endpoint.injectTagged(peer, number, text, Messages.offset(number), length);
    }

    public Operation receive(Peer source, long tag, int length) throws InterruptedException {
        return receive(source, tag, domain.buffers().wrap(new byte[length]));
    }

    public Operation receive(Peer source, long tag, Buffer buffer) throws InterruptedException {
        return start(receiving(source, tag, buffer));
    }

    Predicate<Operation> receiving(Peer source, long tag, Buffer buffer) {
        return context -> {
            context.buffer = buffer;
            return post(source, tag, buffer.span(), context);
        };
    }

    /** Posts a receive whose operation does not keep its buffer. */
    boolean post(Peer source, long tag, Span span, Operation context) {
        ReceiveFlags flags = ReceiveFlags.NONE;
        long ignore = tag == ANY ? -1 : 0;
        return isConnected()
                ? endpoint.receive(source, span.buffer(), span.offset(), span.length(), flags, context)
                : endpoint.receiveTagged(
                        source, tag, ignore, span.buffer(), span.offset(), span.length(), flags, context);
    }

    public int poll() {
        return queue.poll(this::record);
    }

    public void await(Duration timeout) throws InterruptedException {
        chores.forEach(Runnable::run);
        queue.await(this::record, timeout);
    }

    /** Waits for something that the queue announces. No timer helps out, so a lost wake-up fails the test. */
    public void sleepUntil(String what, Condition condition) throws InterruptedException {
        waitFor(what, condition, PATIENCE);
    }

    /** Makes progress until something happens that the queue does not announce. */
    public void runUntil(String what, Condition condition) throws InterruptedException {
        waitFor(what, condition, Duration.ofNanos(200_000));
    }

    public void runFor(Duration time) throws InterruptedException {
        long end = System.nanoTime() + time.toNanos();
        for (long left = time.toNanos(); left > 0; left = end - System.nanoTime()) {
            await(Duration.ofNanos(left));
        }
    }

    /** Makes progress until the other process says something. */
    public String hear(Line line) throws InterruptedException {
        AtomicReference<String> heard = new AtomicReference<>();
        runUntil("a word from the other process", () -> {
            line.poll().ifPresent(heard::set);
            return heard.get() != null;
        });
        return heard.get();
    }

    /** As {@link #hear}, with no time limit. */
    String serve(Line line) throws InterruptedException {
        Optional<String> heard = line.poll();
        for (; heard.isEmpty(); heard = line.poll()) {
            await(Duration.ofMillis(1));
        }
        return heard.get();
    }

    /** Reads a closed queue until it says that it is closed, and returns that. */
    public ClosedException drain() {
        return catchThrowableOfType(ClosedException.class, () -> {
            while (true) {
                assertThat(poll()).as("completions of a closed queue").isPositive();
            }
        });
    }

    public void assertSettled() {
        assertThat(pending).as("operations that never ended").isEmpty();
        assertThat(strays).as("completions of no operation").isEmpty();
    }

    @Override
    public void close() {
        closer.run();
    }

    private void waitFor(String what, Condition condition, Duration nap) throws InterruptedException {
        long start = System.nanoTime();
        while (!condition.holds()) {
            chores.forEach(Runnable::run);
            queue.await(this::record, nap);
            if (System.nanoTime() - start >= PATIENCE.toNanos()) {
                throw new AssertionError("waited in vain for " + what + "; " + endpoint.statistics() + strays);
            }
        }
    }

    private void record(Completion completion) {
        if (completion.context() instanceof Operation operation) {
            if (!pending.remove(operation)) {
                throw new AssertionError("a " + completion.kind() + " ended twice, or unaccepted: " + operation);
            }
            operation.record(completion);
        } else {
            Operation stray = new Operation(this);
            stray.record(completion);
            strays.add(stray);
        }
    }

    public interface Condition {
        boolean holds() throws InterruptedException;
    }
}
