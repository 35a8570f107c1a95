package org.fabric.itest.conformance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.api.Capability.MSG;
import static org.fabric.api.Capability.RECV;
import static org.fabric.api.Capability.SEND;
import static org.fabric.api.EndpointType.DGRAM;
import static org.fabric.api.EndpointType.RDM;
import static org.fabric.api.ErrorCode.BAD_FLAGS;
import static org.fabric.api.ErrorCode.CANCELED;
import static org.fabric.api.ErrorCode.INVALID_ARGUMENT;
import static org.fabric.api.ErrorCode.MESSAGE_TOO_LONG;
import static org.fabric.api.ErrorCode.NOT_SUPPORTED;
import static org.fabric.itest.conformance.Payloads.payload;
import static org.fabric.itest.conformance.Refusals.assertClosed;
import static org.fabric.itest.conformance.Refusals.assertRefused;
import static org.fabric.itest.conformance.Trait.CROSSES_DOMAINS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.fabric.api.Address;
import org.fabric.api.AddressVector;
import org.fabric.api.Buffer;
import org.fabric.api.Completion.Kind;
import org.fabric.api.CompletionQueue;
import org.fabric.api.Counter;
import org.fabric.api.DgramEndpoint;
import org.fabric.api.EndpointOptions;
import org.fabric.api.Peer;
import org.fabric.api.Span;
import org.fabric.api.TransmitFlag;
import org.fabric.api.TransmitFlags;

/** A datagram endpoint's limits, options and end. */
@Conformance(
        on = DGRAM,
        needs = {MSG, SEND, RECV})
class DatagramEndpointIT {
    @Conformance
    void endpointKnowsItsEntryAndHasAnAddressOfItsOwn(Node node) {
        DgramEndpoint endpoint = new DatagramPort(node).endpoint;
        assertEquals(node.info, endpoint.info());
        assertEquals(node.info.addressFormat(), endpoint.address().format());
        assertEquals(endpoint.address(), Address.parse(endpoint.address().toString()));
        assertNotEquals(endpoint.address(), new DatagramPort(node).endpoint.address());
    }

    @Conformance(on = RDM)
    void entryOpensOnlyItsOwnType(Node node) {
        AddressVector peers = node.domain.openAddressVector();
        CompletionQueue queue = node.inbox(1).queue;
        assertRefused(
                NOT_SUPPORTED,
                node.info.endpointType() == RDM
                        ? () -> node.domain.openDgramEndpoint(node.info, peers, queue)
                        : () -> node.domain.openRdmEndpoint(node.info, peers, queue));
    }

    @Conformance
    void badCallsAreRefusedAndChangeNothing(Node node) throws Exception {
        DatagramPort port = new DatagramPort(node);
        DgramEndpoint endpoint = port.endpoint;
        Peer self = port.meet(port);
        Buffer buffer = node.buffer(Memory.DIRECT, node.info.maxMessageSize() + 1);
        List<Span> tooMany = Collections.nCopies(node.info.spanLimit() + 1, buffer.span(0, 1));
        Peer foreign = new DatagramPort(node).meet(port);

        assertRefused(MESSAGE_TOO_LONG, () -> endpoint.send(self, buffer, 0, buffer.size(), null));
        assertRefused(MESSAGE_TOO_LONG, () -> endpoint.inject(self, buffer, 0, node.info.injectSize() + 1L));
        assertRefused(INVALID_ARGUMENT, () -> endpoint.send(self, tooMany, TransmitFlags.NONE, null));
        assertRefused(INVALID_ARGUMENT, () -> endpoint.send(foreign, buffer, 0, 1, null));
        assertRefused(INVALID_ARGUMENT, () -> endpoint.receive(buffer, 1, buffer.size(), null));
        for (TransmitFlag flag : List.of(TransmitFlag.DELIVERY_COMPLETE, TransmitFlag.REMOTE_DATA)) {
            TransmitFlags flags = TransmitFlags.of(flag);
            assertRefused(BAD_FLAGS, () -> endpoint.send(self, buffer, 0, 1, flags, null));
            assertRefused(BAD_FLAGS, () -> endpoint.send(self, List.of(buffer.span(0, 1)), flags, null));
        }
        port.takeFrom(port, payload(10));
    }

    @Conformance
    void malformedAddressIsRefusedByTheFirstSendAtTheLatest(Node node) throws Exception {
        DatagramPort port = new DatagramPort(node);
        Address stub = Address.of(node.info.addressFormat(), new byte[3]);
        Buffer buffer = node.buffer(Memory.DIRECT, 1);
        assertRefused(INVALID_ARGUMENT, () -> port.endpoint.send(port.peers.insert(stub), buffer, 0, 1, null));
        port.takeFrom(port, payload(10));
    }

    @Conformance(given = CROSSES_DOMAINS)
    void endpointThatOnlySendsCannotReceive(Node node) throws Exception {
        DatagramPort sender = new DatagramPort(node.another(new Setup().only(MSG, SEND)));
        assertRefused(NOT_SUPPORTED, () -> sender.receive(1));
        new DatagramPort(node).takeFrom(sender, payload(10));
    }

    @Conformance
    void sendToAClosedEndpointSucceeds(Node node) throws Exception {
        DatagramPort port = new DatagramPort(node);
        DatagramPort gone = new DatagramPort(node);
        Peer peer = port.meet(gone);
        gone.endpoint.close();
        port.send(peer, payload(10));
        port.send(peer, payload(1000));
    }

    @Conformance(given = CROSSES_DOMAINS)
    void limitsRefuseUntilSomethingEnds(Node node) throws Exception {
        DatagramPort sender = new DatagramPort(node);
        DatagramPort receiver = new DatagramPort(node.another(new Setup()));
        Buffer buffer = node.buffer(Memory.DIRECT, 8);
        for (int i = 0; i < node.info.receiveQueueSize(); i++) {
            assertTrue(receiver.endpoint.receive(buffer, 0, 8, buffer));
        }
        assertFalse(receiver.endpoint.receive(buffer, 0, 8, buffer));
        while (receiver.endpoint.cancel(buffer)) {
            receiver.inbox.take(buffer).is(Kind.RECEIVE, CANCELED);
        }

        Peer peer = sender.meet(receiver);
        List<Object> sends = new ArrayList<>();
        for (int i = 0; i < 3 * node.info.transmitQueueSize(); i++) {
            sends.add(sender.start(context -> sender.endpoint.send(peer, buffer, 0, 8, context)));
        }
        for (Object send : sends) {
            sender.inbox.take(send).is(Kind.SEND, null);
        }
    }

    @Conformance(given = Trait.INJECTS)
    void refusedInjectWakesItsWait(Node node) throws Exception {
        Counter sends = node.domain.openCounter();
        DatagramPort sender = new DatagramPort(node, EndpointOptions.defaults().withCounter(Counter.Event.SEND, sends));
        Peer peer = sender.meet(new DatagramPort(node));
        Buffer buffer = node.buffer(Memory.DIRECT, 1);
        int count = 5 * node.info.transmitQueueSize();
        for (int i = 0; i < count; i++) {
            while (!sender.endpoint.inject(peer, buffer, 0, 1)) {
                assertEquals(0, sender.inbox.queue.await(Inbox.IGNORE, Waiter.FOREVER));
            }
        }
        node.progressUntil("the count of injects", () -> sends.value() == count);
    }

    @Conformance
    void selectiveCompletionLeavesTheRestToCounters(Node node) throws Exception {
        Counter ended = node.domain.openCounter();
        DatagramPort port = new DatagramPort(
                node,
                EndpointOptions.defaults()
                        .withSelectiveCompletion()
                        .withCounter(Counter.Event.SEND, ended)
                        .withCounter(Counter.Event.RECEIVE, ended));
        Peer self = port.meet(port);
        Block receive = port.receive(8);
        Buffer source = node.block(payload(8)).buffer;
        port.start(context -> port.endpoint.send(self, source, Block.GUARD, 8, context));
        node.progressUntil("both counts", () -> ended.value() == 2);
        receive.assertHolds(payload(8));

        TransmitFlags reported = TransmitFlags.of(TransmitFlag.COMPLETION);
        Object send = port.start(context -> port.endpoint.send(self, source, 0, 1, reported, context));
        port.inbox.take(send).is(Kind.SEND, null);
    }

    @Conformance
    void closedBufferEndsItsReceive(Node node) throws Exception {
        DatagramPort port = new DatagramPort(node.another(new Setup().memory(Memory.ALLOCATED)));
        Block receive = port.receive(8);
        receive.buffer.close();
        port.inbox.take(receive).is(Kind.RECEIVE, CANCELED);
        port.takeFrom(port, payload(8));
    }

    @Conformance(given = CROSSES_DOMAINS)
    void closeFlushesSendsAndCancelsReceives(Node node) throws Exception {
        DatagramPort port = new DatagramPort(node);
        DatagramPort other = new DatagramPort(node.another(new Setup()));
        Peer peer = port.meet(other);
        Block theirs = other.receive(8);
        Block ours = port.receive(8);
        Buffer source = node.block(payload(8)).buffer;
        Object send = port.start(context -> port.endpoint.send(peer, source, Block.GUARD, 8, context));

        port.endpoint.close();

        port.inbox.take(send).is(Kind.SEND, null);
        port.inbox.take(ours).is(Kind.RECEIVE, CANCELED);
        other.expect(theirs, payload(8));
        assertClosed(() -> port.endpoint.send(peer, source, 0, 1, null));
        assertClosed(() -> port.endpoint.receive(source, 0, 1, null));
    }

    @Conformance
    void closeThatCannotLingerStillEndsEachSendOnce(Node node) throws Exception {
        DatagramPort port = new DatagramPort(node.another(new Setup().setting("FI_LINGER_MS", 0)));
        Peer peer = port.meet(new DatagramPort(node));
        Buffer source = node.buffer(Memory.DIRECT, 100);
        List<Object> sends = new ArrayList<>();
        for (int i = 0; i < node.info.transmitQueueSize(); i++) {
            sends.add(port.start(context -> port.endpoint.send(peer, source, 0, 100, context)));
        }
        port.node.domain.close();
        for (Object send : sends) {
            assertThat(port.inbox.take(send).error()).isIn(null, CANCELED);
        }
    }
}
