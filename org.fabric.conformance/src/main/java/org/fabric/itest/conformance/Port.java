package org.fabric.itest.conformance;

import static org.fabric.api.Capability.RMA_EVENT;
import static org.fabric.api.ErrorCode.NO_MESSAGE;
import static org.fabric.itest.conformance.Payloads.payload;
import static org.junit.jupiter.api.Assertions.assertSame;

import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.fabric.api.Access;
import org.fabric.api.Address;
import org.fabric.api.AddressVector;
import org.fabric.api.AtomicOp;
import org.fabric.api.AuthKey;
import org.fabric.api.Capability;
import org.fabric.api.CompareOp;
import org.fabric.api.Completion.Kind;
import org.fabric.api.Counter;
import org.fabric.api.Counter.Event;
import org.fabric.api.Datatype;
import org.fabric.api.Endpoint;
import org.fabric.api.EndpointOptions;
import org.fabric.api.Info;
import org.fabric.api.MsgEndpoint;
import org.fabric.api.Peer;
import org.fabric.api.RdmEndpoint;
import org.fabric.api.ReceiveFlags;
import org.fabric.api.RemoteRegion;
import org.fabric.api.Span;
import org.fabric.api.TaggedOperations.PeekAction;
import org.fabric.api.TransmitFlags;
import org.fabric.itest.support.Connections;
import org.fabric.itest.support.Connector;

/**
 * An endpoint with its vector and queues, and a peer that operations go to. Its operations wait out back-pressure;
 * tests of the calls themselves use {@link #endpoint}. On a connected entry that stands for {@link Connections}, and a
 * port whose peer is itself has both ends of one.
 */
class Port {
    static final Set<Access> REMOTE_RIGHTS = Set.of(Access.REMOTE_READ, Access.REMOTE_WRITE);

    final Node node;
    final Info info;
    final AddressVector peers;
    final Inbox inbox;
    final Inbox receiveInbox;
    final Map<Event, Counter> counters = new EnumMap<>(Event.class);
    /** Null on an unconnected entry. */
    final Connector connector;

    RdmEndpoint endpoint;
    Peer peer;

    Port(Node node, Setup setup, AddressVector peers, Inbox inbox) {
        this.node = node;
        this.peers = peers;
        this.inbox = inbox;
        Set<Capability> caps = new HashSet<>(node.info.caps());
        caps.removeAll(setup.lacks);
        Info.Builder entry = node.info.toBuilder().caps(caps);
        if (setup.key != null) {
            entry.authKey(AuthKey.of(setup.key));
        }
        info = (setup.address == null ? entry : entry.source(setup.address)).build();
        receiveInbox = setup.receiveQueue ? node.inbox(setup.capacity) : inbox;
        EndpointOptions options = EndpointOptions.defaults().withMinMultiReceive(setup.minMultiReceive);
        options = setup.receiveQueue ? options.withReceiveQueue(receiveInbox.queue) : options;
        options = setup.selective ? options.withSelectiveCompletion() : options;
        for (Event event : Event.values()) {
            boolean remote = event == Event.REMOTE_READ || event == Event.REMOTE_WRITE;
            if (setup.counted && (!remote || node.has(RMA_EVENT))) {
                counters.put(event, node.domain.openCounter());
                options = options.withCounter(event, counters.get(event));
            }
        }
        connector = node.isConnected() ? new Connector(node.domain, info, inbox.queue, options) : null;
        endpoint = node.isConnected() ? null : node.domain.openRdmEndpoint(info, peers, inbox.queue, options);
    }

    /** Makes this port and another one, or this one itself, each other's peer. */
    void link(Port other) {
        if (!node.isConnected()) {
            connect(other.endpoint.address());
            other.connect(endpoint.address());
            return;
        }
        List<MsgEndpoint> ends = connector.join(other.connector);
        if (other == this) {
            use(ends.get(0), ends.get(1));
        } else {
            use(ends.get(0));
            other.use(ends.get(1));
        }
    }

    /** Closes its earlier connection, transmits by the first of these, and receives by the last. */
    Port use(MsgEndpoint... ends) {
        if (endpoint != null) {
            endpoint.close();
        }
        Connections connections = new Connections();
        Stream.of(ends).forEach(connections::add);
        endpoint = connections;
        peer = ends[0].peer();
        return this;
    }

    /** Opens an endpoint like its own, for a test of the options. If that connects, it is to where nobody listens. */
    Endpoint openAnother(EndpointOptions options) {
        return node.isConnected()
                ? node.domain.connect(
                        info, endpoint.address(), Connector.NO_DATA, connector.events, inbox.queue, options)
                : node.domain.openRdmEndpoint(info, peers, inbox.queue, options);
    }

    /** Returns the connected endpoint that transmits. */
    MsgEndpoint connection() {
        return ((Connections) endpoint).to(peer);
    }

    /** Returns the endpoint that completions of this kind name. */
    Endpoint endpointOf(Kind kind) {
        boolean incoming = kind == Kind.RECEIVE || kind == Kind.REMOTE_WRITE;
        return endpoint instanceof Connections ends ? ends.to(incoming ? null : peer) : endpoint;
    }

    /** Returns the peer that its peer's messages come from. */
    Peer source() {
        return endpointOf(Kind.RECEIVE) instanceof MsgEndpoint end ? end.peer() : peer;
    }

    /** Waits for a peer's write with remote data, and gives it a receive to use up if the entry's mode says so. */
    Outcome remoteWrite() throws InterruptedException {
        Operation used = Trait.SPARES_RECEIVES.holdsFor(info) ? null : receive(Messaging.any(info), 8);
        Outcome outcome = receiveInbox.take(used).is(Kind.REMOTE_WRITE, null);
        if (used != null) {
            used.block.assertUntouched();
        }
        return outcome;
    }

    Peer connect(Address address) {
        peer = peers.insert(address);
        return peer;
    }

    Operation start(Kind kind, Predicate<Object> call) throws InterruptedException {
        return start(kind, null, call);
    }

    Operation start(Kind kind, Block block, Predicate<Object> call) throws InterruptedException {
        return new Operation(this, kind, block).start(call);
    }

    Operation send(Messaging messaging, byte[] message) throws InterruptedException {
        return send(messaging, node.block(message), TransmitFlags.NONE, 0);
    }

    Operation send(Messaging messaging, Block block, TransmitFlags flags, long data) throws InterruptedException {
        return start(Kind.SEND, block, context -> messaging.send(endpoint, peer, block.span, flags, data, context));
    }

    /** Sends messages one behind the other. */
    List<Operation> sendAll(Messaging messaging, List<byte[]> messages) throws InterruptedException {
        List<Operation> sends = new ArrayList<>();
        for (byte[] message : messages) {
            sends.add(send(messaging, message));
        }
        return sends;
    }

    Operation sendTagged(long tag, byte[] message) throws InterruptedException {
        Block block = node.block(message);
        return start(
                Kind.SEND,
                block,
                context -> endpoint.sendTagged(peer, tag, block.buffer, Block.GUARD, block.length, context));
    }

    /** Injects a message, and at once spoils the memory that it came from. */
    void inject(Messaging messaging, byte[] message) throws InterruptedException {
        Block block = node.block(message);
        inbox.retry("an inject", () -> messaging.inject(endpoint, peer, block.span));
        block.clear();
    }

    Operation receive(Messaging messaging, int capacity) throws InterruptedException {
        return receive(messaging, null, node.block(capacity), ReceiveFlags.NONE);
    }

    Operation receiveFrom(Peer source, Messaging messaging, int capacity) throws InterruptedException {
        return receive(messaging, source, node.block(capacity), ReceiveFlags.NONE);
    }

    Operation receive(Messaging messaging, Peer source, Block block, ReceiveFlags flags) throws InterruptedException {
        return start(Kind.RECEIVE, block, context -> messaging.receive(endpoint, source, block.span, flags, context));
    }

    /** Posts a receive for each capacity. */
    List<Operation> receiveAll(Messaging messaging, List<Integer> capacities) throws InterruptedException {
        List<Operation> receives = new ArrayList<>();
        for (int capacity : capacities) {
            receives.add(receive(messaging, capacity));
        }
        return receives;
    }

    Operation receiveTagged(long tag, long ignore, int capacity) throws InterruptedException {
        Block block = node.block(capacity);
        return start(
                Kind.RECEIVE,
                block,
                context -> endpoint.receiveTagged(
                        null, tag, ignore, block.buffer, Block.GUARD, capacity, ReceiveFlags.NONE, context));
    }

    Operation peek(Peer source, long tag, long ignore, PeekAction action) throws InterruptedException {
        return start(Kind.PEEK, context -> endpoint.peek(source, tag, ignore, action, context));
    }

    /** Waits until a message with this tag is waiting, and returns the peek that found it. */
    Outcome awaitMessage(long tag) throws InterruptedException {
        AtomicReference<Outcome> last = new AtomicReference<>();
        node.progressUntil("a message with tag " + tag, () -> {
            last.set(peek(null, tag, 0, PeekAction.LEAVE).ends());
            return last.get().error() != NO_MESSAGE;
        });
        return last.get().is(Kind.PEEK, null);
    }

    /** Writes with delivery-complete, so that the bytes are in the region when it succeeds. */
    Operation write(byte[] bytes, RemoteRegion region, long offset) throws InterruptedException {
        return write(node.block(bytes), region, offset, TransmitFlags.DELIVERY_COMPLETE, 0);
    }

    Operation write(Block block, RemoteRegion region, long offset, TransmitFlags flags, long data)
            throws InterruptedException {
        return start(
                Kind.WRITE,
                block,
                context -> endpoint.write(
                        peer, block.buffer, Block.GUARD, block.length, region, offset, flags, data, context));
    }

    Operation read(int length, RemoteRegion region, long offset) throws InterruptedException {
        Block block = node.block(length);
        return start(
                Kind.READ,
                block,
                context -> endpoint.read(peer, block.buffer, Block.GUARD, length, region, offset, context));
    }

    /** Starts a plain atomic, with delivery-complete. */
    Operation atomic(AtomicOp op, Datatype type, byte[] operand, RemoteRegion region, long offset)
            throws InterruptedException {
        Span operands = node.block(operand).span;
        return start(
                Kind.ATOMIC,
                context -> endpoint.atomic(
                        peer, op, type, operands, region, offset, TransmitFlags.DELIVERY_COMPLETE, context));
    }

    /** Starts a fetching atomic, whose block takes the result. */
    Operation fetch(AtomicOp op, Datatype type, byte[] operand, RemoteRegion region, long offset)
            throws InterruptedException {
        Span operands = node.block(operand).span;
        Block result = node.block(operand.length);
        return start(
                Kind.ATOMIC,
                result,
                context -> endpoint.fetchAtomic(
                        peer, op, type, operands, result.span, region, offset, TransmitFlags.NONE, context));
    }

    /** Starts a comparing atomic, whose block takes the result. */
    Operation compare(CompareOp op, Datatype type, byte[] operand, byte[] compare, RemoteRegion region, long offset)
            throws InterruptedException {
        Span operands = node.block(operand).span;
        Span compares = node.block(compare).span;
        Block result = node.block(operand.length);
        return start(
                Kind.ATOMIC,
                result,
                context -> endpoint.compareAtomic(
                        peer, op, type, operands, compares, result.span, region, offset, TransmitFlags.NONE, context));
    }

    /** Registers a block for peers to read and write. An entry that has only messages may refuse that for device memory. */
    RemoteRegion expose(Block block) {
        boolean refusable = block.buffer.isDevice() && !node.entry.info().caps().contains(Capability.RMA);
        return node.domain
                .register(block.span, refusable ? Set.of() : REMOTE_RIGHTS)
                .remote();
    }

    /** Takes a message from a client, and makes its sender this port's peer. */
    Peer meet(Port client, Messaging messaging) throws InterruptedException {
        Operation receive = receive(messaging, 8);
        client.send(messaging, payload(8)).succeeds();
        peer = receive.delivers(payload(8)).sender();
        return peer;
    }

    /** Sends a message that the other port receives from its own peer. */
    void assertReaches(Port other, Messaging messaging, int length) throws InterruptedException {
        Operation receive = other.receive(messaging, length);
        send(messaging, payload(length)).succeeds();
        assertSame(other.peer, receive.delivers(payload(length)).sender());
    }

    /** Checks that a port whose peer is itself still carries a message. */
    void assertUsable(Messaging messaging) throws InterruptedException {
        Operation receive = receive(messaging, 100);
        send(messaging, payload(100)).succeeds();
        receive.delivers(payload(100));
    }
}
