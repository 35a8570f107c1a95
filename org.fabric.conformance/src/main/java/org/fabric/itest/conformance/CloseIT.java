package org.fabric.itest.conformance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.api.Capability.READ;
import static org.fabric.api.Capability.REMOTE_READ;
import static org.fabric.api.Capability.REMOTE_WRITE;
import static org.fabric.api.Capability.RMA;
import static org.fabric.api.Capability.TAGGED;
import static org.fabric.api.Capability.WRITE;
import static org.fabric.api.EndpointType.RDM;
import static org.fabric.api.ErrorCode.CANCELED;
import static org.fabric.itest.conformance.Inbox.IGNORE;
import static org.fabric.itest.conformance.Payloads.largest;
import static org.fabric.itest.conformance.Payloads.payload;
import static org.fabric.itest.conformance.Payloads.sizes;
import static org.fabric.itest.conformance.Refusals.assertClosed;
import static org.fabric.itest.conformance.Trait.CANCELS;
import static org.fabric.itest.conformance.Trait.CARRIES_LARGE;
import static org.fabric.itest.conformance.Trait.CROSSES_DOMAINS;
import static org.fabric.itest.conformance.Trait.ORDERED;
import static org.fabric.itest.conformance.Trait.THREAD_SAFE;
import static org.fabric.itest.conformance.Trait.TOLERANT;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.fabric.api.Address;
import org.fabric.api.Buffer;
import org.fabric.api.CompletionQueue;
import org.fabric.api.Counter.Event;
import org.fabric.api.ReceiveFlags;
import org.fabric.api.RemoteRegion;
import org.fabric.api.TaggedOperations.PeekAction;
import org.fabric.api.TransmitFlags;

/** What closing ends, and what it leaves. */
class CloseIT {
    /** Everything that takes an endpoint with it. */
    enum Closer {
        ENDPOINT(port -> port.endpoint),
        QUEUE(port -> port.inbox.queue),
        VECTOR_OR_EVENTS(port -> port.node.isConnected() ? port.connector.events : port.peers),
        DOMAIN(port -> port.node.domain),
        FABRIC(port -> port.node.fabric);

        private final Function<Port, AutoCloseable> object;

        Closer(Function<Port, AutoCloseable> object) {
            this.object = object;
        }

        void close(Port port) throws Exception {
            object.apply(port).close();
        }
    }

    @Conformance(given = {CARRIES_LARGE, CROSSES_DOMAINS})
    void pendingOperationsEndOnceAndCanStillBeRead(Node node, Messaging messaging, Closer closer) throws Exception {
        Port port = node.another(
                        new Setup().setting("FI_LINGER_MS", 10).selective().counted())
                .unlinked();
        node.partnerOf(port);
        List<Operation> earlier = port.receiveAll(messaging, CANCELS.holdsFor(node.info) ? List.of(8) : List.of());
        earlier.forEach(receive -> assertTrue(port.endpoint.cancel(receive)));
        List<Operation> pending = port.receiveAll(messaging, List.of(0, 8, 100_000));
        Operation send = port.send(messaging, payload(largest(node.info)));

        closer.close(port);
        closer.close(port);
        for (Operation receive : earlier) {
            receive.fails(CANCELED);
        }
        send.fails(CANCELED);
        for (Operation receive : pending) {
            assertThat(receive.fails(CANCELED).errorMessage()).contains("closed");
        }
        assertEquals(
                earlier.size() + pending.size(),
                port.counters.get(Event.RECEIVE).errors());
    }

    @Conformance
    void laterCallsSayThatItIsClosed(Node node, Closer closer) throws Exception {
        Port port = node.loopback();
        Buffer buffer = node.buffer(Memory.DIRECT, 8);
        RemoteRegion region = port.expose(node.block(8));
        closer.close(port);

        for (Call call : Call.values()) {
            if (node.has(call.primary) && node.has(call.direction)) {
                assertClosed(() -> call.make(port.endpoint, call.peerOf(port), buffer, 0, 8, region, null));
            }
        }
        assertClosed(() -> port.endpoint.cancel(buffer));
        if (node.has(TAGGED)) {
            assertClosed(() -> port.endpoint.peek(null, 0, 0, PeekAction.LEAVE, null));
        }
    }

    @Conformance
    void closedQueueIsDrainedAndThenSaysSo(Node node, Messaging messaging) throws Exception {
        Port port = node.open();
        port.receiveAll(messaging, List.of(8, 8, 8));
        CompletionQueue queue = port.inbox.queue;

        queue.close();
        assertEquals(1, queue.poll(IGNORE, 1));
        assertEquals(2, queue.await(IGNORE, Waiter.FOREVER));
        assertClosed(() -> queue.poll(IGNORE));
        assertClosed(() -> queue.await(IGNORE, Waiter.FOREVER));
        assertEquals(0, port.peers.size(), "the vector stays open");
    }

    @Conformance
    void fabricTakesEverythingWithItButBuffers(Node node, Messaging messaging) throws Exception {
        Node closed = node.another(new Setup().counted());
        Port port = closed.loopback();
        Address address = port.endpoint.address();
        Block block = closed.block(Memory.ALLOCATED, 8).fill(payload(8));
        port.expose(block);
        closed.fabric.close();

        assertClosed(() -> closed.fabric.openDomain(closed.info));
        assertClosed(() -> closed.domain.openCompletionQueue(1));
        assertClosed(closed.domain::openAddressVector);
        assertClosed(closed.domain::openCounter);
        assertClosed(() -> port.expose(block));
        assertClosed(() -> port.peers.insert(address));
        assertClosed(() -> port.inbox.queue.poll(IGNORE));
        assertClosed(() -> port.counters.get(Event.SEND).add(1));

        Port other = node.loopback();
        Operation receive = other.receive(messaging, 8);
        other.send(messaging, block, TransmitFlags.NONE, 0).succeeds();
        receive.delivers(payload(8));
    }

    @Conformance(given = {ORDERED, CROSSES_DOMAINS})
    void closeLingersToFinishWhatItAccepted(Pair pair, Closer closer) throws Exception {
        pair.run(
                new Setup().setting("FI_LINGER_MS", Node.PATIENCE.toMillis()),
                sender -> {
                    Port port = sender.visitFrom(sender.node.another(sender.node.setup));
                    List<Operation> sends = port.sendAll(Messaging.any(port.info), Payloads.of(sizes(port.info)));
                    sender.meet();
                    closer.close(port);
                    Operation.allSucceed(sends);
                },
                receiver -> {
                    Port port = receiver.host();
                    receiver.meet();
                    for (int size : sizes(receiver.info)) {
                        port.receive(Messaging.any(receiver.info), size).delivers(payload(size));
                    }
                });
    }

    @Conformance(given = CANCELS)
    void closingABufferCancelsItsReceivesAlone(Node node, Messaging messaging, Memory memory) throws Exception {
        Port port = node.loopback();
        Operation doomed = port.receive(messaging, null, node.block(memory, 8), ReceiveFlags.NONE);
        Operation spared = port.receive(messaging, 8);

        doomed.block.buffer.close();
        doomed.fails(CANCELED);
        port.send(messaging, payload(8)).succeeds();
        spared.delivers(payload(8));
    }

    @Conformance(given = {ORDERED, TOLERANT, CARRIES_LARGE})
    void sendWhoseBufferClosesDeliversNoBytesThatItNoLongerOwns(Pair pair, Memory memory) throws Exception {
        pair.run(
                new Setup().memory(memory),
                sender -> {
                    Messaging messaging = Messaging.any(sender.info);
                    Operation send = sender.send(messaging, payload(largest(sender.info)));
                    sender.settle();
                    send.block.buffer.close();
                    send.fails(CANCELED);
                    sender.meet();
                    sender.send(messaging, payload(8)).succeeds();
                },
                receiver -> {
                    Messaging messaging = Messaging.any(receiver.info);
                    receiver.settle();
                    receiver.meet();
                    // The withdrawn message may fail one receive, or have vanished.
                    Operation receive = receiver.receive(messaging, largest(receiver.info));
                    if (receive.ends().error() == null) {
                        receive.block.assertHolds(payload(8));
                    } else {
                        receiver.receive(messaging, 8).delivers(payload(8));
                    }
                });
    }

    @Conformance(given = {THREAD_SAFE, CARRIES_LARGE, CROSSES_DOMAINS})
    void lingeringEndpointAlreadyRefusesNewOperations(Node node, Messaging messaging) throws Exception {
        Port port = node.another(new Setup().setting("FI_LINGER_MS", Node.PATIENCE.toMillis()))
                .unlinked();
        Port receiver = node.partnerOf(port);
        byte[] message = payload(largest(node.info));
        Operation send = port.send(messaging, message);
        Waiter<Void> closing = new Waiter<>(() -> {
            port.endpoint.close();
            return null;
        });

        assertClosed(() -> node.progressUntil("the close", () -> port.endpoint.cancel(send)));
        assertClosed(() -> port.receive(messaging, 8));
        receiver.receive(messaging, message.length).delivers(message);
        closing.result();
        send.succeeds();
    }

    /** One after another, they would linger for longer than a test has. */
    @Conformance(
            on = RDM,
            given = {CARRIES_LARGE, CROSSES_DOMAINS})
    void endpointsOfADomainLingerTogether(Node node) throws Exception {
        Node closing = node.another(new Setup().setting("FI_LINGER_MS", 500));
        Address deaf = node.open().endpoint.address();
        Block large = node.block(largest(node.info));
        List<Operation> sends = new ArrayList<>();
        for (int i = 0; i < 128; i++) {
            Port port = closing.open();
            port.connect(deaf);
            sends.add(port.send(Messaging.any(node.info), large, TransmitFlags.NONE, 0));
        }

        closing.domain.close();
        for (Operation send : sends) {
            send.fails(CANCELED);
        }
    }

    @Conformance(given = {ORDERED, TOLERANT})
    void receiveWhoseBufferClosesHalfWayDisturbsNothingElse(Pair pair, Memory memory) throws Exception {
        pair.run(
                new Setup().memory(memory),
                sender -> {
                    List<Operation> sends = sender.sendAll(
                            Messaging.any(sender.info),
                            List.of(payload(1, largest(sender.info)), payload(2, largest(sender.info))));
                    sends.get(0).ends();
                    sends.get(1).succeeds();
                },
                receiver -> {
                    int length = largest(receiver.info);
                    Operation receive = receiver.receive(Messaging.any(receiver.info), length);
                    receive.block.awaitStartOf(payload(1, 8), receiver.node);
                    receive.block.buffer.close();

                    assertThat(receive.ends().error()).isIn(CANCELED, null);
                    receiver.receive(Messaging.any(receiver.info), length).delivers(payload(2, length));
                });
    }

    @Conformance(
            needs = {RMA, READ, WRITE, REMOTE_READ, REMOTE_WRITE},
            given = TOLERANT)
    void readOrWriteWhoseBufferClosesDisturbsNothingElse(Pair pair, Memory memory) throws Exception {
        pair.run(
                new Setup().memory(memory),
                initiator -> {
                    RemoteRegion region = initiator.hearRegion();
                    byte[] contents = payload(largest(initiator.info));
                    for (Operation doomed : List.of(
                            initiator.read(contents.length, region, 0),
                            initiator.write(contents, region, 0),
                            initiator.read(8, region, 0))) {
                        doomed.block.buffer.close();
                        assertThat(doomed.ends().error()).isIn(CANCELED, null);
                    }
                    initiator.read(contents.length, region, 0).delivers(contents);
                },
                target -> target.share(payload(largest(target.info))));
    }
}
