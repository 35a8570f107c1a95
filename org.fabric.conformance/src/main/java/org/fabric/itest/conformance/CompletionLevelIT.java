package org.fabric.itest.conformance;

import static org.fabric.api.Capability.READ;
import static org.fabric.api.Capability.RECV;
import static org.fabric.api.Capability.REMOTE_READ;
import static org.fabric.api.Capability.REMOTE_WRITE;
import static org.fabric.api.Capability.RMA;
import static org.fabric.api.Capability.SEND;
import static org.fabric.api.Capability.TAGGED;
import static org.fabric.api.Capability.WRITE;
import static org.fabric.itest.conformance.Payloads.capped;
import static org.fabric.itest.conformance.Payloads.payload;
import static org.fabric.itest.conformance.Trait.CROSSES_DOMAINS;
import static org.fabric.itest.conformance.Trait.FRAGILE;
import static org.fabric.itest.conformance.Trait.ORDERED;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.stream.Stream;
import org.fabric.api.Completion.Kind;
import org.fabric.api.Counter.Event;
import org.fabric.api.ReceiveFlag;
import org.fabric.api.ReceiveFlags;
import org.fabric.api.RemoteRegion;
import org.fabric.api.TaggedOperations.PeekAction;
import org.fabric.api.TransmitFlag;
import org.fabric.api.TransmitFlags;

/** Which successes are reported, and what each level of success promises. */
class CompletionLevelIT {
    private static final TransmitFlags REPORTED = TransmitFlags.of(TransmitFlag.COMPLETION);

    @Conformance(given = ORDERED)
    void selectiveCompletionReportsOnlyWhatAsksForIt(Pair pair, Messaging messaging) throws Exception {
        pair.run(
                new Setup().selective().counted(),
                sender -> {
                    List<Integer> sizes = Payloads.few(sender.info);
                    for (int size : sizes) {
                        sender.send(messaging, payload(size));
                        sender.send(messaging, sender.node.block(payload(size)), REPORTED, 0)
                                .succeeds();
                    }
                    assertTrue(sender.counters.get(Event.SEND).await(2L * sizes.size(), Node.PATIENCE));
                },
                receiver -> {
                    long received = 0;
                    for (int size : Payloads.few(receiver.info)) {
                        Operation silent = receiver.receive(messaging, size);
                        receiver.receive(
                                        messaging,
                                        null,
                                        receiver.node.block(size),
                                        ReceiveFlags.of(ReceiveFlag.COMPLETION))
                                .delivers(payload(size));
                        received += 2;
                        assertTrue(receiver.counters.get(Event.RECEIVE).await(received, Node.PATIENCE));
                        silent.block.assertHolds(payload(size));
                    }
                });
    }

    @Conformance(needs = {RMA, READ, WRITE, REMOTE_READ, REMOTE_WRITE})
    void selectiveCompletionAppliesToRma(Node node) throws Exception {
        Port port = node.loopback(new Setup().selective().counted());
        RemoteRegion region = port.expose(node.block(8));

        port.write(payload(8), region, 0);
        assertTrue(port.counters.get(Event.WRITE).await(1, Node.PATIENCE));
        Block block = port.read(8, region, 0).block;
        assertTrue(port.counters.get(Event.READ).await(1, Node.PATIENCE));
        block.assertHolds(payload(8));
        port.write(block, region, 0, REPORTED, 0).succeeds();
        port.start(
                        Kind.READ,
                        context -> port.endpoint.read(port.peer, List.of(block.span), region, 0, REPORTED, context))
                .succeeds();
    }

    @Conformance(needs = {TAGGED, SEND, RECV})
    void errorsAndPeeksAreReportedEvenUnderSelectiveCompletion(Node node) throws Exception {
        Port port = node.loopback(new Setup().selective());
        port.sendTagged(1, payload(9));

        port.awaitMessage(1);
        port.receiveTagged(1, 0, 8).delivers(payload(9));
        port.receiveTagged(1, 0, 8).cancel();
    }

    @Conformance(given = ORDERED)
    void bufferIsFreeAtEveryLevel(Pair pair, Messaging messaging) throws Exception {
        List<TransmitFlag> levels =
                List.of(TransmitFlag.INJECT_COMPLETE, TransmitFlag.TRANSMIT_COMPLETE, TransmitFlag.DELIVERY_COMPLETE);
        pair.run(
                sender -> {
                    for (TransmitFlag level : levels) {
                        for (int size : Payloads.few(sender.info)) {
                            Block block = sender.node.block(payload(size));
                            sender.send(messaging, block, TransmitFlags.of(level), 0)
                                    .succeeds();
                            block.clear();
                        }
                    }
                },
                receiver -> {
                    for (int level = 0; level < levels.size(); level++) {
                        for (int size : Payloads.few(receiver.info)) {
                            receiver.receive(messaging, size).delivers(payload(size));
                        }
                    }
                });
    }

    @Conformance(given = CROSSES_DOMAINS)
    void transmittedMessageNoLongerDependsOnItsSender(Pair pair, Messaging messaging) throws Exception {
        pair.run(
                sender -> {
                    for (int size : Payloads.few(sender.info)) {
                        try (Node brief = sender.node.another(new Setup().setting("FI_LINGER_MS", 0))) {
                            sender.visitFrom(brief)
                                    .send(messaging, payload(size))
                                    .succeeds();
                        }
                        sender.meet();
                    }
                },
                receiver -> {
                    for (int size : Payloads.few(receiver.info)) {
                        Operation receive = receiver.host().receive(messaging, size);
                        if (size < 10_000) {
                            receiver.meetReluctantly();
                        } else {
                            receiver.meet();
                        }
                        receive.delivers(payload(size));
                    }
                });
    }

    @Conformance
    void deliveredMessageIsInItsReceiveAndTheStrongestLevelApplies(Pair pair, Messaging messaging) throws Exception {
        TransmitFlags both = TransmitFlags.of(TransmitFlag.INJECT_COMPLETE, TransmitFlag.DELIVERY_COMPLETE);
        List<Integer> sizes = Stream.of(8, 1000, 20_000)
                .map(size -> capped(pair.info(), size))
                .toList();
        pair.run(
                sender -> {
                    for (int size : sizes) {
                        sender.meet();
                        sender.send(messaging, sender.node.block(payload(size)), both, 0)
                                .succeeds();
                        sender.meet();
                    }
                },
                receiver -> {
                    for (int size : sizes) {
                        Operation receive = receiver.receive(messaging, size);
                        receiver.meet();
                        receiver.meetReluctantly();
                        if (FRAGILE.holdsFor(receiver.info)) {
                            assertTrue(receiver.inbox.hasEnded(receive), "the device has not finished with it");
                        }
                        receive.block.assertHolds(payload(size));
                        receive.succeeds();
                    }
                });
    }

    @Conformance(needs = {TAGGED, SEND, RECV})
    void deliveredMessageNeedsNoReceiveAndIsFoundAtOnce(Pair pair) throws Exception {
        pair.run(
                sender -> {
                    sender.send(Messaging.TAGGED, sender.node.block(payload(8)), TransmitFlags.DELIVERY_COMPLETE, 0)
                            .succeeds();
                    sender.meet();
                },
                receiver -> {
                    receiver.meetReluctantly();
                    receiver.peek(null, Messaging.TAG, 0, PeekAction.DISCARD).succeeds();
                });
    }

    @Conformance(needs = {RMA, WRITE, REMOTE_WRITE})
    void deliveredWriteIsVisible(Pair pair) throws Exception {
        List<Integer> sizes = Stream.of(8, 1000, 20_000)
                .map(size -> capped(pair.info(), size))
                .toList();
        pair.run(
                initiator -> {
                    for (int size : sizes) {
                        initiator
                                .write(payload(size), initiator.hearRegion(), 0)
                                .succeeds();
                        initiator.meet();
                    }
                },
                target -> {
                    for (int size : sizes) {
                        Block block = target.share(Block.blank(size));
                        target.meetReluctantly();
                        block.assertHolds(payload(size));
                    }
                });
    }

    @Conformance(given = ORDERED)
    void operationHeldForMoreLeavesAtTheNextPoll(Pair pair, Messaging messaging) throws Exception {
        pair.run(
                sender -> {
                    TransmitFlags more = TransmitFlags.of(TransmitFlag.MORE);
                    Operation.allSucceed(List.of(
                            sender.send(messaging, sender.node.block(payload(8)), more, 0),
                            sender.send(messaging, payload(9)),
                            sender.send(messaging, sender.node.block(payload(10)), more, 0)));
                },
                receiver -> {
                    for (int size = 8; size <= 10; size++) {
                        receiver.receive(messaging, size).delivers(payload(size));
                    }
                });
    }
}
