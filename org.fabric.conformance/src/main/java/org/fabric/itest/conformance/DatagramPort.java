package org.fabric.itest.conformance;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;

import java.util.function.Predicate;
import org.fabric.api.AddressVector;
import org.fabric.api.Completion.Kind;
import org.fabric.api.DgramEndpoint;
import org.fabric.api.EndpointOptions;
import org.fabric.api.Peer;

/** A datagram endpoint with its vector and queue. Its operations wait out back-pressure. */
final class DatagramPort {
    final Node node;
    final AddressVector peers;
    final Inbox inbox;
    final DgramEndpoint endpoint;

    DatagramPort(Node node) {
        this(node, EndpointOptions.defaults());
    }

    DatagramPort(Node node, EndpointOptions options) {
        this(node, node.domain.openAddressVector(), options);
    }

    DatagramPort(Node node, AddressVector peers, EndpointOptions options) {
        this.node = node;
        this.peers = peers;
        inbox = node.inbox(node.setup.capacity);
        endpoint = node.domain.openDgramEndpoint(node.info, peers, inbox.queue, options);
    }

    Peer meet(DatagramPort other) {
        return peers.insert(other.endpoint.address());
    }

    /** Repeats a call, which is given a new context, until it is accepted; and returns the context. */
    Object start(Predicate<Object> call) throws InterruptedException {
        Object context = new Object();
        inbox.retry("an operation", () -> call.test(context));
        return context;
    }

    /** Sends a datagram, and waits for its success. */
    void send(Peer peer, byte[] bytes) throws InterruptedException {
        Block block = node.block(bytes);
        Object context = start(own -> endpoint.send(peer, block.buffer, Block.GUARD, block.length, own));
        Outcome outcome = inbox.take(context).is(Kind.SEND, null);
        assertEquals(bytes.length, outcome.length());
        assertSame(peer, outcome.peer());
        assertSame(endpoint, outcome.endpoint());
    }

    /** Posts a receive into a new block, which is also its context. */
    Block receive(int capacity) throws InterruptedException {
        Block block = node.block(capacity);
        inbox.retry("a receive", () -> endpoint.receive(block.buffer, Block.GUARD, capacity, block));
        return block;
    }

    /** Waits until a receive has succeeded with these bytes. */
    Outcome expect(Block receive, byte[] bytes) throws InterruptedException {
        Outcome outcome = inbox.take(receive).is(Kind.RECEIVE, null);
        assertEquals(bytes.length, outcome.length());
        receive.assertHolds(bytes);
        return outcome;
    }

    /** Takes one datagram from another port, and returns the receive's completion. */
    Outcome takeFrom(DatagramPort sender, byte[] bytes) throws InterruptedException {
        Block receive = receive(bytes.length);
        sender.send(sender.meet(this), bytes);
        return expect(receive, bytes);
    }
}
