package org.fabric.itest.conformance;

import static org.fabric.api.Capability.RECV;
import static org.fabric.api.Capability.REMOTE_WRITE;
import static org.fabric.api.Capability.RMA;
import static org.fabric.api.Capability.SEND;
import static org.fabric.api.Capability.SOURCE;
import static org.fabric.api.Capability.TAGGED;
import static org.fabric.api.Capability.WRITE;
import static org.fabric.api.EndpointType.RDM;
import static org.fabric.api.ErrorCode.CANCELED;
import static org.fabric.api.ErrorCode.NO_MESSAGE;
import static org.fabric.itest.conformance.Payloads.capped;
import static org.fabric.itest.conformance.Payloads.largest;
import static org.fabric.itest.conformance.Payloads.payload;
import static org.fabric.itest.conformance.Refusals.assertClosed;
import static org.fabric.itest.conformance.Trait.CARRIES_DATA;
import static org.fabric.itest.conformance.Trait.THREAD_SAFE;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.Semaphore;
import java.util.stream.Stream;
import org.fabric.api.Completion.Kind;
import org.fabric.api.CompletionHandler;
import org.fabric.api.Peer;
import org.fabric.api.TaggedOperations.PeekAction;
import org.fabric.api.TransmitFlags;
import org.fabric.itest.support.Scale;

/** Endpoints, queues, vectors and threads in other numbers than one each. */
class SharingIT {
    @Conformance(on = RDM)
    void endpointsOnOneQueueAndVectorKeepTheirMessagesApart(Pair pair, Messaging messaging) throws Exception {
        pair.run(side -> allToAll(side, messaging), side -> allToAll(side, messaging));
    }

    @Conformance(on = RDM)
    void closingAnEndpointLeavesThoseThatShareWithIt(Node node, Messaging messaging) throws Exception {
        Port stays = node.loopback();
        Port goes = new Port(node, node.setup, stays.peers, stays.inbox);
        goes.peer = stays.peer;
        Operation send = goes.send(messaging, payload(8));
        stays.receive(messaging, 8).delivers(payload(8));
        send.succeeds();
        Operation pending = goes.receive(messaging, 8);

        goes.endpoint.close();
        pending.fails(CANCELED);
        stays.assertUsable(messaging);
    }

    @Conformance
    void waitingOnAnyQueueAdvancesTheWholeDomain(Node node, Messaging messaging) throws Exception {
        Port sender = node.unlinked();
        Port receiver = node.partnerOf(sender);
        byte[] message = payload(largest(node.info));
        Operation receive = receiver.receive(messaging, message.length);

        sender.send(messaging, node.block(message), TransmitFlags.DELIVERY_COMPLETE, 0)
                .succeeds();
        receive.block.assertHolds(message);
        receive.succeeds();
    }

    /** An {@link Operation} looks for its completion only on the queue that the API names for its kind. */
    @Conformance
    void receivesCanHaveAQueueOfTheirOwn(Node node, Messaging messaging) throws Exception {
        Port port = node.loopback(new Setup().receiveQueue());
        port.assertUsable(messaging);
        Operation pending = port.receive(messaging, 8);
        port.receiveInbox.queue.close();
        pending.fails(CANCELED);
        assertClosed(() -> port.send(messaging, payload(8)));
    }

    @Conformance(
            needs = {TAGGED, RECV, RMA, WRITE, REMOTE_WRITE},
            given = CARRIES_DATA)
    void peeksAndPeersWritesGoToTheReceiveQueue(Node node) throws Exception {
        Port port = node.loopback(new Setup().receiveQueue());

        port.peek(null, 0, 0, PeekAction.LEAVE).fails(NO_MESSAGE);
        port.write(node.block(8), port.expose(node.block(8)), 0, TransmitFlags.REMOTE_DATA, 5)
                .succeeds();
        port.receiveInbox.take(null).is(Kind.REMOTE_WRITE, null).carries(5);
    }

    @Conformance(
            needs = {TAGGED, SEND, RECV},
            given = THREAD_SAFE)
    void threadsShareOneEndpointAndQueue(Pair pair) throws Exception {
        pair.run(SharingIT::exchangeInThreads, SharingIT::exchangeInThreads);
    }

    private static void allToAll(Side side, Messaging messaging) throws InterruptedException {
        int count = 4;
        List<Port> ports = Stream.generate(() -> new Port(side.node, side.node.setup, side.peers, side.inbox))
                .limit(count)
                .toList();
        ports.forEach(side::introduce);
        List<Operation> sends = new ArrayList<>();
        for (int to = 0; to < count; to++) {
            Peer target = side.peers.insert(side.hearAddress());
            for (Port port : ports) {
                port.peer = target;
                sends.add(port.send(messaging, payload(to, capped(side.info, 10_000))));
            }
        }
        for (int at = 0; at < count; at++) {
            Set<Peer> senders = new HashSet<>();
            for (int from = 0; from < count; from++) {
                senders.add(ports.get(at)
                        .receive(messaging, 10_000)
                        .delivers(payload(at, capped(side.info, 10_000)))
                        .peer());
            }
            assertEquals(side.node.has(SOURCE) ? count : 1, senders.size());
        }
        Operation.allSucceed(sends);
    }

    /** Threads post, each under its own tag, while two others take turns to read the queue. */
    private static void exchangeInThreads(Side side) throws Exception {
        CompletionHandler finish = completion -> {
            completion.throwIfFailed();
            ((Semaphore) completion.context()).release();
        };
        Callable<Void> read = () -> {
            while (true) {
                side.inbox.queue.await(finish, Waiter.FOREVER);
            }
        };
        List<Waiter<Void>> readers = List.of(new Waiter<>(read), new Waiter<>(read));
        List<Waiter<Void>> posters = new ArrayList<>();
        for (int tag = 0; tag < 3; tag++) {
            posters.add(new Waiter<>(exchange(side, tag)));
        }
        for (Waiter<Void> poster : posters) {
            poster.result();
        }
        for (Waiter<Void> reader : readers) {
            reader.interrupt();
            assertThrows(InterruptedException.class, reader::result);
        }
    }

    private static Callable<Void> exchange(Side side, int tag) {
        int most = capped(side.info, 20_000);
        Block out = side.node.block(most);
        Block in = side.node.block(most);
        Semaphore ended = new Semaphore(0);
        return () -> {
            for (int round = 0; round < Scale.count(200); round++) {
                byte[] message = payload(31L * round + tag, round * 997 % most);
                out.fill(message);
                in.clear();
                assertTrue(side.endpoint.receiveTagged(tag, in.buffer, Block.GUARD, most, ended));
                while (!side.endpoint.sendTagged(side.peer, tag, out.buffer, Block.GUARD, message.length, ended)) {
                    Thread.sleep(1);
                }
                ended.acquire(2);
                in.assertHolds(message);
            }
            assertEquals(0, ended.availablePermits());
            return null;
        };
    }
}
