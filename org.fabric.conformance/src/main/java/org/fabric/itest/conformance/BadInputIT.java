package org.fabric.itest.conformance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.api.Capability.DIRECTED_RECV;
import static org.fabric.api.Capability.READ;
import static org.fabric.api.Capability.RMA;
import static org.fabric.api.Capability.TAGGED;
import static org.fabric.api.Capability.WRITE;
import static org.fabric.api.EndpointType.RDM;
import static org.fabric.api.ErrorCode.INVALID_ARGUMENT;
import static org.fabric.api.ErrorCode.MESSAGE_TOO_LONG;
import static org.fabric.api.ErrorCode.WRONG_DOMAIN;
import static org.fabric.itest.conformance.Refusals.assertClosed;
import static org.fabric.itest.conformance.Refusals.assertRefused;
import static org.fabric.itest.conformance.Trait.LIMITED;

import java.nio.ByteBuffer;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import org.fabric.api.Access;
import org.fabric.api.Address;
import org.fabric.api.Buffer;
import org.fabric.api.Counter;
import org.fabric.api.Counter.Event;
import org.fabric.api.EndpointOptions;
import org.fabric.api.Peer;
import org.fabric.api.ReceiveFlags;
import org.fabric.api.RemoteRegion;
import org.fabric.api.Span;
import org.fabric.api.TransmitFlag;
import org.fabric.api.TransmitFlags;

/** Misuse is an exception that has no effect, and leaves everything usable. */
class BadInputIT {
    @Conformance
    void rangeOutsideTheBuffer(Node node, Call call) throws Exception {
        Trial trial = new Trial(node, call);
        for (Memory memory : Memory.values()) {
            Buffer buffer = node.buffer(memory, 64);
            for (long[] range : new long[][] {
                {-8, 8}, {0, -8}, {64, 8}, {57, 8}, {65, 0}, {1L << 32, 8}, {8, Long.MAX_VALUE}, {Long.MAX_VALUE, 8}
            }) {
                assertRefused(() -> trial.make(buffer, range[0], range[1]));
            }
            assertThat(assertRefused(INVALID_ARGUMENT, () -> trial.make(buffer, 61, 8)))
                    .hasMessageContainingAll("61", "8", "64");
        }
        trial.assertNoEffect();
    }

    @Conformance
    void closedBuffer(Node node, Call call) throws Exception {
        Trial trial = new Trial(node, call);
        for (Memory memory : Memory.values()) {
            Buffer buffer = node.buffer(memory, 64);
            buffer.close();
            assertClosed(() -> trial.make(buffer, 0, 8));
        }
        trial.assertNoEffect();
    }

    @Conformance
    void readOnlyBufferAsADestination(Node node) throws Exception {
        Buffer readOnly =
                node.domain.buffers().wrap(ByteBuffer.allocateDirect(8).asReadOnlyBuffer());
        for (Call call : Call.values()) {
            if (call.changesMemory() && node.has(call.primary)) {
                Trial trial = new Trial(node, call);
                assertRefused(INVALID_ARGUMENT, () -> trial.make(readOnly, 0, 8));
                trial.assertNoEffect();
            }
        }
    }

    @Conformance(on = RDM, needs = DIRECTED_RECV)
    void peerThatIsRemovedOrOfAnotherVector(Node node, Call call) throws Exception {
        Trial trial = new Trial(node, call);
        Port port = trial.port;
        Peer removed = port.peers.insert(node.open().endpoint.address());
        port.peers.remove(removed);
        port.peers.insert(node.open().endpoint.address());
        Buffer buffer = node.buffer(Memory.DIRECT, 8);

        for (Peer wrong : List.of(
                removed,
                node.loopback().peer,
                node.another(new Setup()).loopback().peer,
                new Impostor(port.peer.address(), 0))) {
            assertRefused(() -> call.make(port.endpoint, wrong, buffer, 0, 8, trial.region, null));
            assertRefused(() -> port.peers.remove(wrong));
        }
        trial.assertNoEffect();
    }

    @Conformance
    void injectThatIsTooLong(Node node, Messaging messaging) throws Exception {
        Port port = node.loopback();
        Block block = node.block(node.info.injectSize() + 1);

        assertThat(assertRefused(MESSAGE_TOO_LONG, () -> messaging.inject(port.endpoint, port.peer, block.span)))
                .hasMessageContainingAll(Integer.toString(block.length), Integer.toString(node.info.injectSize()));
        assertRefused(MESSAGE_TOO_LONG, () -> port.send(messaging, block, TransmitFlags.of(TransmitFlag.INJECT), 0));
        port.assertUsable(messaging);
    }

    @Conformance(needs = {RMA, WRITE})
    void injectedWriteThatIsTooLong(Node node) throws Exception {
        Trial trial = new Trial(node, Call.INJECT_WRITE);
        Block block = node.block(node.info.injectSize() + 1);
        RemoteRegion region = trial.port.expose(block);

        assertRefused(
                MESSAGE_TOO_LONG,
                () -> trial.port.endpoint.injectWrite(trial.port.peer, block.buffer, 0, block.length, region, 0));
        assertRefused(
                MESSAGE_TOO_LONG, () -> trial.port.write(block, region, 0, TransmitFlags.of(TransmitFlag.INJECT), 0));
        trial.assertNoEffect();
    }

    @Conformance(given = LIMITED)
    void messageThatIsTooLong(Node node, Messaging messaging) throws Exception {
        Port port = node.loopback();
        Span span = node.buffer(Memory.MAPPED, node.info.maxMessageSize() + 1).span();

        assertRefused(
                MESSAGE_TOO_LONG, () -> messaging.send(port.endpoint, port.peer, span, TransmitFlags.NONE, 0, null));
        port.assertUsable(messaging);
    }

    @Conformance
    void tooManySpans(Node node, Messaging messaging) throws Exception {
        Port port = node.loopback();
        List<Span> spans = Collections.nCopies(node.info.spanLimit() + 1, node.block(8).span);

        assertRefused(() -> messaging.send(port.endpoint, port.peer, spans, TransmitFlags.NONE, 0, null));
        assertRefused(() -> messaging.receive(port.endpoint, null, spans, ReceiveFlags.NONE, null));
        port.assertUsable(messaging);
    }

    @Conformance(needs = {RMA, READ})
    void remoteDataOnARead(Node node) throws Exception {
        Trial trial = new Trial(node, Call.READ_SPANS);
        List<Span> spans = List.of(node.block(8).span);

        assertRefused(() ->
                trial.port.endpoint.read(trial.port.peer, spans, trial.region, 0, TransmitFlags.REMOTE_DATA, null));
        trial.assertNoEffect();
    }

    @Conformance(on = RDM)
    void objectOfAnotherDomain(Node node, Messaging messaging) throws Exception {
        Port port = node.loopback();
        Port foreign = node.another(new Setup().counted()).open();
        Consumer<EndpointOptions> open =
                options -> node.domain.openRdmEndpoint(node.info, port.peers, port.inbox.queue, options);

        assertRefused(WRONG_DOMAIN, () -> node.domain.openRdmEndpoint(node.info, foreign.peers, port.inbox.queue));
        assertRefused(WRONG_DOMAIN, () -> node.domain.openRdmEndpoint(node.info, port.peers, foreign.inbox.queue));
        assertRefused(
                WRONG_DOMAIN, () -> open.accept(EndpointOptions.defaults().withReceiveQueue(foreign.inbox.queue)));
        assertRefused(
                WRONG_DOMAIN,
                () -> open.accept(
                        EndpointOptions.defaults().withCounter(Event.SEND, foreign.counters.get(Event.SEND))));
        port.assertUsable(messaging);
    }

    @Conformance(on = RDM)
    void objectThatIsClosed(Node node, Messaging messaging) throws Exception {
        Port port = node.loopback();
        Port closed = node.open(new Setup().counted());
        closed.peers.close();
        closed.inbox.queue.close();
        Counter counter = closed.counters.get(Event.SEND);
        counter.close();
        Buffer buffer = node.buffer(Memory.DIRECT, 8);
        buffer.close();

        assertClosed(() -> node.domain.openRdmEndpoint(node.info, closed.peers, port.inbox.queue));
        assertClosed(() -> node.domain.openRdmEndpoint(node.info, port.peers, closed.inbox.queue));
        assertClosed(() -> node.domain.openRdmEndpoint(
                node.info,
                port.peers,
                port.inbox.queue,
                EndpointOptions.defaults().withCounter(Event.SEND, counter)));
        assertClosed(() -> node.domain.register(buffer, Set.of(Access.SEND)));
        port.assertUsable(messaging);
    }

    private record Impostor(Address address, long id) implements Peer {
        @Override
        public boolean hasFailed() {
            return false;
        }
    }

    /** A port to misuse, with a region of its own to aim at. */
    private static final class Trial {
        final Port port;
        final RemoteRegion region;
        private final Call call;
        private final Block target;

        Trial(Node node, Call call) {
            this.call = call;
            port = node.loopback();
            target = node.block(64);
            region = port.expose(target);
        }

        void make(Buffer buffer, long offset, long length) {
            call.make(port.endpoint, call.peerOf(port), buffer, offset, length, region, null);
        }

        /** A message or a receive that was left behind would spoil the exchange; closing reports whatever else was. */
        void assertNoEffect() throws InterruptedException {
            port.assertUsable(call.primary == TAGGED ? Messaging.TAGGED : Messaging.any(port.info));
            port.endpoint.close();
            port.inbox.assertEmpty();
            target.assertUntouched();
        }
    }
}
