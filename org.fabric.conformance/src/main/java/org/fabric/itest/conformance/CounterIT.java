package org.fabric.itest.conformance;

import static org.fabric.api.Capability.ATOMIC;
import static org.fabric.api.Capability.READ;
import static org.fabric.api.Capability.REMOTE_READ;
import static org.fabric.api.Capability.REMOTE_WRITE;
import static org.fabric.api.Capability.RMA;
import static org.fabric.api.Capability.RMA_EVENT;
import static org.fabric.api.Capability.WRITE;
import static org.fabric.api.EndpointType.RDM;
import static org.fabric.api.ErrorCode.ERROR_AVAILABLE;
import static org.fabric.api.ErrorCode.TRUNCATED;
import static org.fabric.itest.conformance.Payloads.largest;
import static org.fabric.itest.conformance.Payloads.payload;
import static org.fabric.itest.conformance.Refusals.assertClosed;
import static org.fabric.itest.conformance.Refusals.assertRefused;
import static org.fabric.itest.conformance.Trait.INJECTS;
import static org.fabric.itest.conformance.Trait.ORDERED;
import static org.fabric.itest.conformance.Trait.TOLERANT;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.fabric.api.AddressVector;
import org.fabric.api.AtomicOp;
import org.fabric.api.CompareOp;
import org.fabric.api.CompletionQueue;
import org.fabric.api.Counter;
import org.fabric.api.Counter.Event;
import org.fabric.api.Datatype;
import org.fabric.api.EndpointOptions;
import org.fabric.api.Peer;
import org.fabric.api.RdmEndpoint;
import org.fabric.api.ReceiveFlags;
import org.fabric.api.RemoteRegion;
import org.fabric.api.Span;
import org.fabric.api.TransmitFlags;

/** Counting operations as they end. */
class CounterIT {
    @Conformance
    void counterStartsAtZeroAndCanBeChanged(Node node) throws Exception {
        Counter counter = node.domain.openCounter();
        assertNumbers(0, 0, counter);

        counter.add(1L << 40);
        counter.add(2);
        assertNumbers((1L << 40) + 2, 0, counter);
        counter.set(5, 3);
        assertTrue(counter.await(5, Duration.ZERO));
        assertFalse(counter.await(6, Node.MOMENT), "errors from before a wait do not end it");

        counter.close();
        assertNumbers(5, 3, counter);
        assertClosed(() -> counter.add(1));
        assertClosed(() -> counter.await(6, Node.PATIENCE));
    }

    @Conformance(given = {ORDERED, INJECTS})
    void sendsInjectsAndReceivesAreCounted(Pair pair, Messaging messaging) throws Exception {
        pair.run(
                new Setup().counted(),
                sender -> {
                    List<Operation> sends = sender.sendAll(messaging, Payloads.of(Payloads.few(sender.info)));
                    sender.inject(messaging, payload(1));
                    assertCounts(sender, Map.of(Event.SEND, sends.size() + 1));
                    Operation.allSucceed(sends);
                },
                receiver -> {
                    List<Operation> receives = receiver.receiveAll(messaging, Payloads.few(receiver.info));
                    receives.add(receiver.receive(messaging, 1));
                    assertCounts(receiver, Map.of(Event.RECEIVE, receives.size()));
                    for (Operation receive : receives) {
                        receive.block.assertHolds(payload(receive.block.length));
                    }
                    Operation.allSucceed(receives);
                });
    }

    @Conformance(needs = {RMA, READ, WRITE, REMOTE_READ, REMOTE_WRITE, RMA_EVENT})
    void readsAndWritesAreCountedAtBothEnds(Pair pair) throws Exception {
        pair.run(
                new Setup().counted(),
                initiator -> {
                    RemoteRegion region = initiator.hearRegion();
                    List<Integer> sizes = Payloads.few(initiator.info);
                    for (int size : sizes) {
                        initiator.write(payload(size), region, 0).succeeds();
                        initiator
                                .write(initiator.node.block(payload(size)), region, 0, TransmitFlags.NONE, 0)
                                .succeeds();
                        initiator.read(size, region, 0).succeeds();
                    }
                    assertCounts(initiator, Map.of(Event.WRITE, 2 * sizes.size(), Event.READ, sizes.size()));
                },
                target -> {
                    Block block = target.share(Block.blank(largest(target.info)));
                    int sizes = Payloads.few(target.info).size();
                    assertCounts(target, Map.of(Event.REMOTE_WRITE, 2 * sizes, Event.REMOTE_READ, sizes));
                    block.assertHolds(payload(block.length));
                });
    }

    @Conformance(needs = {ATOMIC, READ, WRITE, REMOTE_READ, REMOTE_WRITE, RMA_EVENT})
    void plainAtomicsCountAsWritesAndTheOthersAsReads(Pair pair) throws Exception {
        pair.run(
                new Setup().counted(),
                initiator -> {
                    RemoteRegion region = initiator.hearRegion();
                    initiator
                            .atomic(AtomicOp.SUM, Datatype.UINT64, payload(8), region, 0)
                            .succeeds();
                    initiator
                            .fetch(AtomicOp.SUM, Datatype.UINT64, payload(8), region, 0)
                            .succeeds();
                    initiator
                            .compare(CompareOp.SWAP_IF_EQUAL, Datatype.UINT64, payload(8), payload(8), region, 0)
                            .succeeds();
                    assertCounts(initiator, Map.of(Event.WRITE, 1, Event.READ, 2));
                },
                target -> {
                    target.share(new byte[8]);
                    assertCounts(target, Map.of(Event.REMOTE_WRITE, 1, Event.REMOTE_READ, 2));
                });
    }

    @Conformance(given = TOLERANT)
    void errorIsCountedApartAndStaysOnTheQueue(Node node, Messaging messaging) throws Exception {
        Port port = node.loopback(new Setup().counted());
        Counter receives = port.counters.get(Event.RECEIVE);
        Operation receive = port.receive(messaging, 8);
        Operation send = port.send(messaging, payload(9));

        node.progressUntil("an error", () -> receives.errors() > 0);
        assertNumbers(0, 1, receives);
        receive.delivers(payload(9));
        send.succeeds();
        assertNumbers(1, 0, port.counters.get(Event.SEND));
    }

    @Conformance(given = TOLERANT)
    void errorEndsAWait(Node node, Messaging messaging) throws Exception {
        Port port = node.unlinked(new Setup().counted());
        Port sender = node.distantPartnerOf(port, new Setup());
        Operation receive = port.receive(messaging, 8);
        Waiter<Boolean> waiter =
                Waiter.asleepIn(() -> port.counters.get(Event.RECEIVE).await(1, Waiter.FOREVER));

        sender.send(messaging, payload(9)).succeeds();
        assertRefused(ERROR_AVAILABLE, waiter::result);
        receive.fails(TRUNCATED);
    }

    @Conformance(on = RDM)
    void oneCounterServesManyEventsAndEndpointsAndReadingItMakesProgress(Node node, Messaging messaging)
            throws Exception {
        Counter counter = node.domain.openCounter();
        EndpointOptions options = EndpointOptions.defaults()
                .withSelectiveCompletion()
                .withCounter(Event.SEND, counter)
                .withCounter(Event.RECEIVE, counter);
        AddressVector peers = node.domain.openAddressVector();
        CompletionQueue queue = node.inbox(16).queue;
        RdmEndpoint from = node.domain.openRdmEndpoint(node.info, peers, queue, options);
        RdmEndpoint to = node.domain.openRdmEndpoint(node.info, peers, queue, options);
        Peer peer = peers.insert(to.address());
        Span source = node.block(payload(8)).span;
        Block target = node.block(8);

        assertTrue(messaging.receive(to, null, target.span, ReceiveFlags.NONE, null));
        node.progressUntil("room", () -> messaging.send(from, peer, source, TransmitFlags.NONE, 0, null));
        node.waitFor("both ends", () -> counter.value() == 2, () -> Thread.sleep(1));
        target.assertHolds(payload(8));
    }

    @Conformance
    void closedCounterStopsAndItsEndpointGoesOn(Node node, Messaging messaging) throws Exception {
        Port port = node.loopback(new Setup().counted());
        Counter sends = port.counters.get(Event.SEND);
        port.assertUsable(messaging);

        sends.close();
        port.assertUsable(messaging);
        assertNumbers(1, 0, sends);
    }

    /** Waits on the counters alone for these numbers, and checks that nothing more is counted. */
    private static void assertCounts(Side side, Map<Event, Integer> expected) throws InterruptedException {
        for (Map.Entry<Event, Integer> count : expected.entrySet()) {
            assertTrue(side.counters.get(count.getKey()).await(count.getValue(), Node.PATIENCE), count::toString);
        }
        side.settle();
        side.counters.forEach((event, counter) -> {
            assertEquals((long) expected.getOrDefault(event, 0), counter.value(), event::toString);
            assertEquals(0, counter.errors(), event::toString);
        });
    }

    private static void assertNumbers(long value, long errors, Counter counter) {
        assertEquals(List.of(value, errors), List.of(counter.value(), counter.errors()));
    }
}
