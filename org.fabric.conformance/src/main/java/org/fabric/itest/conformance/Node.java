package org.fabric.itest.conformance;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assertions.fail;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.fabric.api.Buffer;
import org.fabric.api.Capability;
import org.fabric.api.CompletionQueue;
import org.fabric.api.Domain;
import org.fabric.api.EndpointType;
import org.fabric.api.ErrorCode;
import org.fabric.api.Fabric;
import org.fabric.api.FabricException;
import org.fabric.api.Info;
import org.fabric.api.Threading;
import org.fabric.itest.support.Entries;
import org.fabric.itest.support.Scale;

/** An open domain of the entry under test, with everything that a test makes in it. */
final class Node implements AutoCloseable {
    /** How long anything may take before the test fails. */
    static final Duration PATIENCE = Scale.patience(Duration.ofSeconds(20));

    /** How long a test watches for something that must not happen. */
    static final Duration MOMENT = Duration.ofMillis(5);

    private static final long WRAPPED_OFFSET = 136;

    final Entry entry;
    final Setup setup;
    final Info info;
    final Fabric fabric;
    final Domain domain;

    private final Runnable watchdog;
    private final boolean ownsDomain;
    private final CompletionQueue idle;
    private final List<Inbox> inboxes = new ArrayList<>();
    private final List<Buffer> buffers = new ArrayList<>();
    private final List<Node> others = new ArrayList<>();

    /** The watchdog runs during waits, and throws if there is no point in waiting on. */
    Node(Entry entry, Setup setup, Runnable watchdog) {
        this.entry = entry;
        this.setup = setup;
        this.watchdog = watchdog;
        info = setup.caps.isEmpty() && setup.threading == Threading.SAFE
                ? entry.info()
                : Entries.REGISTRY.select(entry.hints()
                        .caps(setup.caps)
                        .threading(setup.threading)
                        .build());
        fabric = Entries.openFabric(info, setup.settings);
        domain = fabric.openDomain(info);
        ownsDomain = true;
        idle = domain.openCompletionQueue(1);
    }

    private Node(Node owner, Runnable watchdog) {
        this.watchdog = watchdog;
        entry = owner.entry;
        setup = owner.setup;
        info = owner.info;
        fabric = owner.fabric;
        domain = owner.domain;
        ownsDomain = false;
        idle = domain.openCompletionQueue(1);
    }

    /** Returns a node through which another thread uses this domain. */
    Node sharing(Runnable itsWatchdog) {
        return new Node(this, itsWatchdog);
    }

    /** Opens a second domain, which closes with this one and makes no progress with it. */
    Node another(Setup other) {
        Node node = new Node(entry, other, watchdog);
        others.add(node);
        return node;
    }

    Port open() {
        return open(setup);
    }

    /** A connected endpoint cannot be without a peer, so on such an entry it is its own. */
    Port open(Setup portSetup) {
        return isConnected() ? loopback(portSetup) : unlinked(portSetup);
    }

    /** Opens a port that has no peer and, on a connected entry, no endpoint yet. */
    Port unlinked(Setup portSetup) {
        return new Port(this, portSetup, domain.openAddressVector(), inbox(portSetup.capacity));
    }

    Port unlinked() {
        return unlinked(setup);
    }

    /** Opens a port whose peer is itself. */
    Port loopback() {
        return loopback(setup);
    }

    Port loopback(Setup portSetup) {
        Port port = unlinked(portSetup);
        port.link(port);
        return port;
    }

    /** Opens a port, and makes it and the given one each other's peer. */
    Port partnerOf(Port other) {
        Port port = unlinked();
        port.link(other);
        return port;
    }

    /** As {@link #partnerOf}, but in another domain if the entry can reach one. */
    Port distantPartnerOf(Port other, Setup portSetup) {
        Port port = (Trait.CROSSES_DOMAINS.holdsFor(info) ? another(portSetup) : this).unlinked(portSetup);
        port.link(other);
        return port;
    }

    /** Opens a port that has inserted the given one, which knows nothing of it. */
    Port clientOf(Port server) {
        Port port = unlinked();
        port.connect(server.endpoint.address());
        return port;
    }

    Inbox inbox(int capacity) {
        Inbox inbox = new Inbox(this, domain.openCompletionQueue(capacity));
        inboxes.add(inbox);
        return inbox;
    }

    Buffer buffer(Memory memory, long size) {
        if (!entry.onDevice() || memory == Memory.HEAP || memory == Memory.MAPPED) {
            return keep(memory.make(domain.buffers(), size));
        }
        if (memory == Memory.ALLOCATED) {
            return keep(domain.buffers().allocateDevice(0, size));
        }
        // The wrapper keeps the allocation from being freed.
        try (Buffer larger = domain.buffers().allocateDevice(0, size + 2 * WRAPPED_OFFSET)) {
            return keep(domain.buffers().wrapDevice(larger.deviceAddress() + WRAPPED_OFFSET, size));
        }
    }

    Block deviceBlock(int length) {
        return new Block(keep(domain.buffers().allocateDevice(0, length + 2L * Block.GUARD)));
    }

    private Buffer keep(Buffer buffer) {
        buffers.add(buffer);
        return buffer;
    }

    Block block(int length) {
        return block(setup.memory, length);
    }

    Block block(Memory memory, int length) {
        return new Block(buffer(memory, length + 2L * Block.GUARD));
    }

    Block block(byte[] contents) {
        return block(contents.length).fill(contents);
    }

    /** Frees memory early, in a test that goes through a lot of it. */
    void closeBuffersBut(Buffer kept) {
        buffers.stream().filter(buffer -> buffer != kept).forEach(Buffer::close);
        buffers.removeIf(buffer -> buffer != kept);
    }

    boolean isConnected() {
        return info.endpointType() == EndpointType.MSG;
    }

    boolean has(Capability capability) {
        return info.caps().contains(capability);
    }

    /** Advances the domain for a time, and reads no port's completions. */
    void progress(Duration time) throws InterruptedException {
        long end = System.nanoTime() + time.toNanos();
        do {
            idle.await(
                    completion -> fail("a queue with no endpoint got " + Outcome.of(completion)),
                    Duration.ofNanos(Math.max(0, end - System.nanoTime())));
        } while (System.nanoTime() - end < 0);
    }

    /** Repeats a sleeping step until the condition holds. */
    void waitFor(Object what, Condition condition, Step step) throws InterruptedException {
        long deadline = System.nanoTime() + PATIENCE.toNanos();
        while (!condition.holds()) {
            watchdog.run();
            assertTrue(System.nanoTime() - deadline < 0, () -> "waited in vain for " + what);
            step.run();
        }
    }

    /** Advances the domain until a condition holds that no completion announces. */
    void progressUntil(Object what, Condition condition) throws InterruptedException {
        waitFor(what, condition, () -> progress(Duration.ofNanos(200_000)));
    }

    /** Advances the domain until a peer's failure is known, and checks its code. */
    FabricException awaitFailure(CompletableFuture<FabricException> failure, ErrorCode code)
            throws InterruptedException {
        progressUntil("the failure of a peer", failure::isDone);
        assertEquals(code, failure.join().code(), () -> failure.join().getMessage());
        return failure.join();
    }

    /** Fails on any completion that the test did not ask for, and so on every operation that ended twice. */
    void assertAllRead() {
        inboxes.forEach(Inbox::assertEmpty);
        others.forEach(Node::assertAllRead);
    }

    @Override
    public void close() {
        others.forEach(Node::close);
        if (ownsDomain) {
            fabric.close();
        }
        buffers.forEach(Buffer::close);
    }

    interface Condition {
        boolean holds() throws InterruptedException;
    }

    interface Step {
        void run() throws InterruptedException;
    }
}
