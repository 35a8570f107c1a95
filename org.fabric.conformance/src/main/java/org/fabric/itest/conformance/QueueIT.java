package org.fabric.itest.conformance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.api.Capability.REMOTE_WRITE;
import static org.fabric.api.Capability.RMA;
import static org.fabric.api.Capability.WRITE;
import static org.fabric.api.ErrorCode.CANCELED;
import static org.fabric.api.ErrorCode.INVALID_ARGUMENT;
import static org.fabric.itest.conformance.Inbox.IGNORE;
import static org.fabric.itest.conformance.Payloads.largest;
import static org.fabric.itest.conformance.Payloads.payload;
import static org.fabric.itest.conformance.Payloads.sizes;
import static org.fabric.itest.conformance.Refusals.assertRefused;
import static org.fabric.itest.conformance.Trait.CANCELS;
import static org.fabric.itest.conformance.Trait.CARRIES_DATA;
import static org.fabric.itest.conformance.Trait.CARRIES_LARGE;
import static org.fabric.itest.conformance.Trait.ORDERED;
import static org.fabric.itest.conformance.Trait.SPARES_RECEIVES;
import static org.fabric.itest.conformance.Trait.THREAD_SAFE;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assertions.fail;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.stream.LongStream;
import org.fabric.api.Completion;
import org.fabric.api.Completion.Kind;
import org.fabric.api.CompletionHandler;
import org.fabric.api.CompletionQueue;
import org.fabric.api.FabricException;
import org.fabric.api.ReceiveFlags;
import org.fabric.api.RemoteRegion;
import org.fabric.api.Span;
import org.fabric.api.TransmitFlags;

/** Reading a completion queue, and the back-pressure of full queues. */
class QueueIT {
    @Conformance
    void capacityIsAtLeastOne(Node node) {
        assertRefused(INVALID_ARGUMENT, () -> node.domain.openCompletionQueue(0));
        assertRefused(INVALID_ARGUMENT, () -> node.domain.openCompletionQueue(-1));
    }

    @Conformance(given = CANCELS)
    void pollHandsOverTheOldestUpToItsLimit(Node node, Messaging messaging) throws Exception {
        Port port = node.open(new Setup().capacity(4));
        List<Operation> ended = endSome(port, messaging, 10);
        List<Object> seen = new ArrayList<>();
        CompletionHandler handler = completion -> seen.add(completion.context());
        CompletionQueue queue = port.inbox.queue;

        assertEquals(0, queue.poll(handler, 0));
        assertEquals(3, queue.poll(handler, 3));
        assertEquals(4, queue.poll(handler));
        assertEquals(3, queue.poll(handler, Integer.MAX_VALUE));
        assertEquals(0, queue.poll(handler));
        assertEquals(ended, seen);
    }

    @Conformance
    void pollForNothingStillMakesProgress(Node node, Messaging messaging) throws Exception {
        Port port = node.loopback();
        byte[] message = payload(1000);
        Operation receive = port.receive(messaging, message.length);
        Operation send = port.send(messaging, message);

        node.waitFor("the message", () -> Arrays.equals(message, receive.block.contents()), () -> {
            assertEquals(0, port.inbox.queue.poll(completion -> fail("handed over"), 0));
            Thread.sleep(1);
        });
        Operation.allSucceed(List.of(send, receive));
    }

    @Conformance(given = CANCELS)
    void handlerThatThrowsUsesUpOnlyItsOwnCompletion(Node node, Messaging messaging) throws Exception {
        Port port = node.open();
        List<Operation> ended = endSome(port, messaging, 3);

        FabricException thrown = assertRefused(CANCELED, () -> port.inbox.queue.poll(Completion::throwIfFailed));
        assertEquals(thrown.getMessage(), ended.get(1).fails(CANCELED).errorMessage());
        ended.get(2).fails(CANCELED);
    }

    @Conformance(given = CANCELS)
    void handlerMayCallTheApiAndItsViewStaysValid(Node node, Messaging messaging) throws Exception {
        Port port = node.open();
        List<Operation> ended = endSome(port, messaging, 3);
        List<Object> seen = new ArrayList<>();
        Span span = node.block(8).span;

        port.inbox.queue.poll(outer -> {
            assertTrue(messaging.receive(port.endpoint, null, span, ReceiveFlags.NONE, span));
            port.endpoint.close();
            port.inbox.queue.poll(inner -> seen.add(inner.context()));
            seen.add(outer.context());
        });
        assertEquals(List.of(ended.get(1), ended.get(2), span, ended.get(0)), seen);
    }

    @Conformance(given = {THREAD_SAFE, CANCELS})
    void handlerHoldsNoLock(Node node, Messaging messaging) throws Exception {
        Port port = node.open();
        endSome(port, messaging, 1);
        Port other = node.loopback();

        assertEquals(
                1,
                port.inbox.queue.poll(completion -> assertDoesNotThrow(() -> new Waiter<>(() -> {
                            other.assertUsable(messaging);
                            return null;
                        })
                        .result())));
    }

    @Conformance(given = CANCELS)
    void fullQueueRefusesEveryOperationUntilItIsRead(Node node, Call call) throws Exception {
        Port port = node.loopback(new Setup().capacity(2));
        endSome(port, Messaging.any(node.info), 2);
        Block block = node.block(8);
        RemoteRegion region = port.expose(node.block(8));
        BooleanSupplier attempt =
                () -> call.make(port.endpoint, call.peerOf(port), block.buffer, Block.GUARD, 8, region, null);

        assertFalse(attempt.getAsBoolean());
        node.progress(Node.MOMENT);
        assertFalse(attempt.getAsBoolean());
        assertEquals(2, port.inbox.queue.poll(IGNORE, 10), "a refused call leaves no trace");
        node.progressUntil("room", attempt::getAsBoolean);
        port.endpoint.close();
        port.inbox.queue.poll(IGNORE, 10);
    }

    @Conformance(given = ORDERED)
    void acceptedOperationsAllEndOnAQueueOfOne(Pair pair, Messaging messaging, Arrival arrival) throws Exception {
        pair.run(
                new Setup().capacity(1),
                sender -> arrival.sendAll(sender, messaging, Payloads.of(sizes(sender.info))),
                receiver -> {
                    List<Operation> receives =
                            arrival.receiving(receiver, () -> receiver.receiveAll(messaging, sizes(receiver.info)));
                    receiver.node.progress(Node.MOMENT);
                    for (Operation receive : receives) {
                        receive.delivers(payload(receive.block.length));
                    }
                });
    }

    @Conformance(
            needs = {RMA, WRITE, REMOTE_WRITE},
            given = {CARRIES_DATA, SPARES_RECEIVES})
    void fullQueueHoldsBackWhatPeersWouldAdd(Pair pair) throws Exception {
        int count = 100;
        pair.run(
                new Setup().capacity(4),
                initiator -> {
                    RemoteRegion region = initiator.hearRegion();
                    Block block = initiator.node.block(8);
                    List<Operation> writes = new ArrayList<>();
                    for (int i = 0; i < count; i++) {
                        writes.add(initiator.write(block, region, 0, TransmitFlags.REMOTE_DATA, i));
                    }
                    Operation.allSucceed(writes);
                },
                target -> {
                    target.share(new byte[8]);
                    List<Long> seen = new ArrayList<>();
                    CompletionHandler note = completion -> seen.add(
                            Outcome.of(completion).is(Kind.REMOTE_WRITE, null).data());
                    target.node.progress(Node.MOMENT.multipliedBy(10));
                    assertThat(target.inbox.queue.poll(note, count)).isLessThan(count);
                    while (seen.size() < count) {
                        target.inbox.queue.await(note, Node.PATIENCE);
                    }
                    assertThat(seen)
                            .containsExactlyInAnyOrderElementsOf(
                                    LongStream.range(0, count).boxed().toList());
                });
    }

    @Conformance(given = CANCELS)
    void receivesAreRefusedAtTheAdvertisedNumber(Node node, Messaging messaging) throws Exception {
        Port port = node.open();
        Span span = node.block(8).span;
        Operation first = port.receive(messaging, 8);
        for (int pending = 1; pending < node.info.receiveQueueSize(); pending++) {
            assertTrue(messaging.receive(port.endpoint, null, span, ReceiveFlags.NONE, null));
        }

        assertFalse(messaging.receive(port.endpoint, null, span, ReceiveFlags.NONE, null));
        first.cancel();
        assertTrue(messaging.receive(port.endpoint, null, span, ReceiveFlags.NONE, null));
        port.endpoint.close();
        assertEquals(node.info.receiveQueueSize(), port.inbox.queue.poll(IGNORE, Integer.MAX_VALUE));
    }

    @Conformance(given = {ORDERED, CARRIES_LARGE})
    void transmitsAreRefusedAtTheAdvertisedNumber(Node node, Messaging messaging) throws Exception {
        Port sender = node.another(new Setup().setting("FI_LINGER_MS", 0)).loopback();
        Block large = node.block(payload(largest(node.info)));
        Operation first = sender.send(messaging, large, TransmitFlags.NONE, 0);
        BooleanSupplier send =
                () -> messaging.send(sender.endpoint, sender.peer, large.span, TransmitFlags.NONE, 0, null);
        for (int pending = 1; pending < node.info.transmitQueueSize(); pending++) {
            sender.inbox.retry("send " + pending, send);
        }

        sender.node.progress(Node.MOMENT);
        assertFalse(send.getAsBoolean());
        sender.receive(messaging, large.length).succeeds();
        first.succeeds();
        sender.inbox.retry("one more", send);
        sender.endpoint.close();
        assertEquals(node.info.transmitQueueSize(), sender.inbox.queue.poll(IGNORE, Integer.MAX_VALUE));
    }

    /** Puts completions on the queue in a known order. */
    private static List<Operation> endSome(Port port, Messaging messaging, int count) throws InterruptedException {
        List<Operation> receives = port.receiveAll(messaging, Collections.nCopies(count, 8));
        receives.forEach(receive -> assertTrue(port.endpoint.cancel(receive)));
        return receives;
    }
}
