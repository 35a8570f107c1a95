package org.fabric.itest.conformance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.api.Capability.DIRECTED_RECV;
import static org.fabric.api.Capability.MULTI_RECV;
import static org.fabric.api.ErrorCode.CANCELED;
import static org.fabric.itest.conformance.Payloads.concat;
import static org.fabric.itest.conformance.Payloads.largest;
import static org.fabric.itest.conformance.Payloads.payload;
import static org.fabric.itest.conformance.Payloads.sizes;
import static org.fabric.itest.conformance.Refusals.assertRefused;
import static org.fabric.itest.conformance.Trait.CANCELS;
import static org.fabric.itest.conformance.Trait.ORDERED;
import static org.fabric.itest.conformance.Trait.TOLERANT;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.fabric.api.Completion.Kind;
import org.fabric.api.Counter;
import org.fabric.api.Counter.Event;
import org.fabric.api.Info;
import org.fabric.api.ReceiveFlags;
import org.fabric.api.Span;

/** Buffers that take one message after another. */
@Conformance(needs = MULTI_RECV, given = ORDERED)
class MultiReceiveIT {
    @Conformance
    void messagesOfEverySizeArePackedWithoutGaps(Pair pair, Messaging messaging, Arrival arrival) throws Exception {
        pair.run(sender -> arrival.sendAll(sender, messaging, Payloads.of(shuffledSizes(sender.info))), receiver -> {
            List<Integer> sizes = shuffledSizes(receiver.info);
            int total = sizes.stream().mapToInt(size -> size).sum();
            Operation buffer = arrival.receiving(receiver, () -> post(receiver, messaging, total + 63));

            List<Outcome> outcomes = assertPacked(buffer, sizes);
            outcomes.forEach(messaging::assertMarks);
            assertEquals(sizes.size(), outcomes.size(), "the last message releases the buffer");
        });
    }

    @Conformance
    void bufferStaysUntilLessThanTheMinimumIsLeft(Pair pair, Messaging messaging, Arrival arrival) throws Exception {
        pair.run(
                new Setup().minMultiReceive(100),
                sender -> arrival.sendAll(sender, messaging, Payloads.of(List.of(200, 1, 2))),
                receiver -> {
                    List<Operation> receives = arrival.receiving(
                            receiver, () -> List.of(post(receiver, messaging, 300), receiver.receive(messaging, 8)));

                    assertEquals(
                            2, assertPacked(receives.get(0), List.of(200, 1)).size());
                    receives.get(1).delivers(payload(2));
                });
    }

    @Conformance
    void messageThatDoesNotFitGoesToTheNextReceive(Pair pair, Messaging messaging, Arrival arrival) throws Exception {
        pair.run(sender -> arrival.sendAll(sender, messaging, Payloads.of(List.of(600, 500, 480))), receiver -> {
            List<Operation> buffers = arrival.receiving(
                    receiver, () -> List.of(post(receiver, messaging, 1000), post(receiver, messaging, 1000)));

            assertPacked(buffers.get(0), List.of(600)).get(1).is(Kind.RELEASE, null);
            assertPacked(buffers.get(1), List.of(500, 480));
        });
    }

    @Conformance(given = TOLERANT)
    void onlyAMessageLargerThanTheWholeBufferIsTruncated(Pair pair, Messaging messaging, Arrival arrival)
            throws Exception {
        pair.run(
                sender -> arrival.sendAll(sender, messaging, Payloads.of(List.of(1001, largest(sender.info)))),
                receiver -> {
                    List<Operation> buffers = arrival.receiving(
                            receiver, () -> List.of(post(receiver, messaging, 1000), post(receiver, messaging, 1000)));

                    assertTrue(buffers.get(0).delivers(payload(1001)).releasesBuffer());
                    assertTrue(buffers.get(1)
                            .delivers(payload(largest(receiver.info)))
                            .releasesBuffer());
                });
    }

    /** The release must not overtake a large message that is still on its way into the buffer. */
    @Conformance
    void releaseComesAfterEveryMessage(Pair pair, Messaging messaging, Arrival arrival) throws Exception {
        pair.run(
                new Setup().memory(Memory.HEAP),
                sender -> arrival.sendAll(sender, messaging, Payloads.of(List.of(largest(sender.info), 8, 500))),
                receiver -> {
                    int large = largest(receiver.info);
                    Operation buffer = arrival.receiving(receiver, () -> post(receiver, messaging, large + 400));

                    assertPacked(buffer, List.of(large, 8)).get(2).is(Kind.RELEASE, null);
                    receiver.receive(messaging, 500).delivers(payload(500));
                });
    }

    @Conformance(given = CANCELS)
    void cancelReleasesAPartlyFilledBuffer(Node node, Messaging messaging) throws Exception {
        Port port = node.loopback();
        Operation buffer = post(port, messaging, 1000);
        port.send(messaging, payload(10)).succeeds();
        assertFalse(buffer.delivers(payload(10)).releasesBuffer());

        assertTrue(port.endpoint.cancel(buffer));
        assertTrue(buffer.ends().is(Kind.RELEASE, CANCELED).releasesBuffer());
        port.assertUsable(messaging);
        buffer.block.assertHolds(payload(10));
    }

    @Conformance
    void eachMessageIsReportedAndCountedUnderSelectiveCompletion(Node node, Messaging messaging) throws Exception {
        Port port = node.loopback(new Setup().selective().counted());
        Operation buffer = post(port, messaging, 300);
        port.sendAll(messaging, Payloads.of(List.of(100, 101, 102)));

        assertPacked(buffer, List.of(100, 101)).get(2).is(Kind.RELEASE, null);
        assertEquals(2, port.counters.get(Event.RECEIVE).value());
    }

    @Conformance(needs = DIRECTED_RECV)
    void directedBufferTakesOnlyItsSource(Node node, Messaging messaging) throws Exception {
        Port port = node.open();
        Port stranger = node.partnerOf(port);
        Port wanted = node.partnerOf(port);
        Operation buffer = port.receive(messaging, port.peer, node.block(250), ReceiveFlags.MULTI_RECV);
        Operation other = port.receive(messaging, 8);

        stranger.send(messaging, payload(8)).succeeds();
        other.delivers(payload(8));
        Operation.allSucceed(wanted.sendAll(messaging, Payloads.of(List.of(100, 101))));
        assertPacked(buffer, List.of(100, 101)).forEach(outcome -> assertSame(port.peer, outcome.peer()));
    }

    @Conformance(needs = DIRECTED_RECV)
    void bufferIsReleasedWhenItsSourceOrItsMemoryGoes(Node node, Messaging messaging) throws Exception {
        Port port = node.open();
        Port sender = node.partnerOf(port);
        List<Consumer<Operation>> causes =
                List.of(buffer -> buffer.block.buffer.close(), buffer -> port.peers.remove(port.peer));
        for (Consumer<Operation> cause : causes) {
            Operation buffer = port.receive(messaging, port.peer, node.block(1000), ReceiveFlags.MULTI_RECV);
            sender.send(messaging, payload(10)).succeeds();
            buffer.delivers(payload(10));

            cause.accept(buffer);
            assertTrue(buffer.ends().is(Kind.RELEASE, CANCELED).releasesBuffer());
        }
    }

    @Conformance
    void fullQueueHoldsMessagesBackAndLosesNone(Pair pair, Messaging messaging) throws Exception {
        List<Integer> lengths = IntStream.range(100, 200).boxed().toList();
        pair.run(
                new Setup().capacity(2).counted(),
                sender -> Arrival.EXPECTED.sendAll(sender, messaging, Payloads.of(lengths)),
                receiver -> {
                    int total = lengths.stream().mapToInt(length -> length).sum();
                    Operation buffer = Arrival.EXPECTED.receiving(receiver, () -> post(receiver, messaging, total));
                    Counter received = receiver.counters.get(Event.RECEIVE);
                    assertTrue(received.await(2, Node.PATIENCE));

                    assertFalse(received.await(lengths.size(), Node.MOMENT.multipliedBy(5)));
                    assertPacked(buffer, lengths);
                });
    }

    @Conformance
    void listOfSpansCannotBeAMultiReceive(Node node, Messaging messaging) throws Exception {
        Port port = node.loopback();
        List<Span> spans = List.of(node.block(1000).span);

        assertRefused(() -> messaging.receive(port.endpoint, null, spans, ReceiveFlags.MULTI_RECV, null));
        port.assertUsable(messaging);
    }

    private static Operation post(Port port, Messaging messaging, int capacity) throws InterruptedException {
        return port.receive(messaging, null, port.node.block(capacity), ReceiveFlags.MULTI_RECV);
    }

    /**
     * Reads completions up to the release, checks that the buffer holds these messages, and returns the completions.
     */
    private static List<Outcome> assertPacked(Operation buffer, List<Integer> lengths) throws InterruptedException {
        List<Outcome> outcomes = new ArrayList<>();
        do {
            outcomes.add(buffer.ends());
        } while (!outcomes.get(outcomes.size() - 1).releasesBuffer());
        buffer.block.assertHolds(concat(Payloads.of(lengths)));

        List<Span> expected = new ArrayList<>();
        long offset = Block.GUARD;
        for (int length : lengths) {
            expected.add(buffer.block.buffer.span(offset, length));
            offset += length;
        }
        assertThat(outcomes)
                .filteredOn(outcome -> outcome.kind() != Kind.RELEASE)
                .map(outcome ->
                        buffer.block.buffer.span(outcome.is(Kind.RECEIVE, null).offset(), outcome.length()))
                .containsExactlyInAnyOrderElementsOf(expected);
        return outcomes;
    }

    /** Ends with a message that is not empty, so that no earlier one releases the buffer. */
    private static List<Integer> shuffledSizes(Info info) {
        List<Integer> sizes = new ArrayList<>(sizes(info));
        Collections.shuffle(sizes, new Random(1));
        sizes.add(10);
        return sizes;
    }
}
