package org.fabric.itest.conformance;

import static org.fabric.api.Capability.MSG;
import static org.fabric.api.Capability.RECV;
import static org.fabric.api.Capability.TAGGED;
import static org.fabric.api.ErrorCode.CANCELED;
import static org.fabric.itest.conformance.Payloads.capped;
import static org.fabric.itest.conformance.Payloads.largest;
import static org.fabric.itest.conformance.Payloads.payload;
import static org.fabric.itest.conformance.Trait.CANCELS;
import static org.fabric.itest.conformance.Trait.ORDERED;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.fabric.api.Completion.Kind;
import org.fabric.api.Counter.Event;
import org.fabric.api.ReceiveFlags;
import org.fabric.api.Span;
import org.fabric.api.TaggedOperations;
import org.fabric.itest.support.Scale;

/** Taking a receive back. */
@Conformance(given = CANCELS)
class CancelIT {
    @Conformance
    void canceledReceiveLeavesItsNeighboursInOrder(Node node, Messaging messaging) throws Exception {
        Port port = node.loopback();
        List<Operation> receives = port.receiveAll(messaging, List.of(8, 8, 8));

        messaging.assertMarks(receives.get(1).cancel());
        assertFalse(port.endpoint.cancel(receives.get(1)));
        for (int index : List.of(0, 2)) {
            port.send(messaging, payload(index, 8)).succeeds();
            receives.get(index).delivers(payload(index, 8));
        }
        receives.get(1).block.assertUntouched();
    }

    @Conformance
    void oldestReceiveWithTheVeryContextGoes(Node node, Messaging messaging) throws Exception {
        Port port = node.loopback();
        Object context = new ArrayList<>();
        Block older = node.block(8);
        Block younger = node.block(8);
        assertTrue(messaging.receive(port.endpoint, null, older.span, ReceiveFlags.NONE, context));
        assertTrue(messaging.receive(port.endpoint, null, younger.span, ReceiveFlags.NONE, context));

        assertFalse(port.endpoint.cancel(new ArrayList<>()), "an equal context is not the same");
        assertTrue(port.endpoint.cancel(context));
        port.inbox.take(context).is(Kind.RECEIVE, CANCELED);
        port.send(messaging, payload(8)).succeeds();
        port.inbox.take(context).is(Kind.RECEIVE, null);
        older.assertUntouched();
        younger.assertHolds(payload(8));
    }

    @Conformance(needs = {TAGGED, RECV})
    void oldestGoesHoweverCancelsAndPostsAreMixed(Node node) {
        Port port = node.open();
        Span span = node.block(8).span;
        Random random = new Random(1);
        List<Deque<Long>> contexts =
                Stream.<Deque<Long>>generate(ArrayDeque::new).limit(40).toList();
        for (long tag = 0; tag < Scale.count(2000); tag++) {
            Deque<Long> context = contexts.get(random.nextInt(contexts.size()));
            if (random.nextBoolean()) {
                assertTrue(((TaggedOperations) port.endpoint)
                        .receiveTagged(tag, span.buffer(), span.offset(), 8, context));
                context.addLast(tag);
            } else {
                assertEquals(!context.isEmpty(), port.endpoint.cancel(context));
                port.inbox.queue.poll(completion -> assertEquals(context.removeFirst(), completion.tag()));
            }
        }
    }

    @Conformance(needs = {MSG, TAGGED, RECV})
    void oldestIsTakenAcrossTaggedAndUntagged(Node node, Messaging first) {
        Port port = node.open();
        Messaging second = first == Messaging.TAGGED ? Messaging.UNTAGGED : Messaging.TAGGED;
        Span span = node.block(8).span;
        assertTrue(first.receive(port.endpoint, null, span, ReceiveFlags.NONE, span));
        assertTrue(second.receive(port.endpoint, null, span, ReceiveFlags.NONE, span));

        assertTrue(port.endpoint.cancel(span));
        assertEquals(1, port.inbox.queue.poll(completion -> first.assertMarks(Outcome.of(completion))));
    }

    @Conformance
    void nothingElseCanBeCanceled(Node node, Messaging messaging) throws Exception {
        Port port = node.loopback(new Setup().counted());
        byte[] message = payload(largest(node.info));
        Operation send = port.send(messaging, message);
        assertFalse(port.endpoint.cancel(send));

        Operation receive = port.receive(messaging, message.length);
        assertFalse(node.open().endpoint.cancel(receive), "the receive is another endpoint's");
        assertTrue(port.counters.get(Event.RECEIVE).await(1, Node.PATIENCE));
        assertFalse(port.endpoint.cancel(receive));
        receive.delivers(message);
        send.succeeds();
    }

    @Conformance(given = ORDERED)
    void cancelRacingWithAMessageLosesNeither(Pair pair, Messaging messaging) throws Exception {
        int count = Scale.count(100);
        pair.run(
                sender -> {
                    for (int i = 0; i < count; i++) {
                        sender.send(messaging, payload(i, capped(sender.info, i * 300)))
                                .succeeds();
                    }
                },
                receiver -> {
                    for (int i = 0; i < count; i++) {
                        Operation receive = receiver.receive(messaging, i * 300);
                        receiver.inbox.drain();
                        if (receiver.endpoint.cancel(receive)) {
                            receive.fails(CANCELED);
                            receive.block.assertUntouched();
                            receive = receiver.receive(messaging, i * 300);
                        }
                        receive.delivers(payload(i, capped(receiver.info, i * 300)));
                    }
                });
    }
}
