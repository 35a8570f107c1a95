package org.fabric.itest.conformance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.api.Capability.SOURCE;
import static org.fabric.api.EndpointType.RDM;
import static org.fabric.itest.conformance.Payloads.largest;
import static org.fabric.itest.conformance.Payloads.payload;
import static org.fabric.itest.conformance.Payloads.sizes;
import static org.fabric.itest.conformance.Trait.CARRIES_DATA;
import static org.fabric.itest.conformance.Trait.CARRIES_LARGE;
import static org.fabric.itest.conformance.Trait.INJECTS;
import static org.fabric.itest.conformance.Trait.ORDERED;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.fabric.api.Buffer;
import org.fabric.api.Completion.Kind;
import org.fabric.api.ReceiveFlags;
import org.fabric.api.Span;
import org.fabric.api.TransmitFlag;
import org.fabric.api.TransmitFlags;

/** Sends and receives, tagged or not. */
class MessageIT {
    private static final long DATA = 0x8877_6655_4433_2211L;

    @Conformance(given = ORDERED)
    void everySizeArrivesIntact(Pair pair, Messaging messaging, Memory memory, Arrival arrival) throws Exception {
        pair.run(
                new Setup().memory(memory),
                sender -> {
                    for (Operation send :
                            arrival.sending(sender, () -> sender.sendAll(messaging, Payloads.of(sizes(sender.info))))) {
                        Outcome outcome = send.succeeds();
                        messaging.assertMarks(outcome);
                        assertSame(sender.peer, outcome.peer());
                        assertEquals(send.block.length, outcome.length());
                        send.block.assertHolds(payload(send.block.length));
                    }
                },
                receiver -> {
                    for (Operation receive :
                            arrival.receiving(receiver, () -> receiver.receiveAll(messaging, sizes(receiver.info)))) {
                        Outcome outcome = receive.delivers(payload(receive.block.length));
                        messaging.assertMarks(outcome);
                        assertFalse(outcome.hasData() || outcome.releasesBuffer(), outcome::toString);
                    }
                });
    }

    @Conformance
    void shortMessageLeavesTheRestOfItsReceiveAlone(Pair pair, Messaging messaging) throws Exception {
        pair.run(
                sender -> {
                    for (int size : sizes(sender.info)) {
                        sender.send(messaging, payload(size)).succeeds();
                        sender.meet();
                    }
                },
                receiver -> {
                    for (int size : sizes(receiver.info)) {
                        receiver.receive(messaging, size + 10_000).delivers(payload(size));
                        receiver.meet();
                    }
                });
    }

    @Conformance(given = ORDERED)
    void anyKindOfMemorySendsToAnyOther(Pair pair, Memory from) throws Exception {
        pair.run(
                new Setup().memory(from),
                sender -> {
                    for (int turn = 0; turn < Memory.values().length; turn++) {
                        Operation.allSucceed(
                                sender.sendAll(Messaging.any(sender.info), Payloads.of(Payloads.few(sender.info))));
                    }
                },
                receiver -> {
                    for (Memory to : Memory.values()) {
                        for (int size : Payloads.few(receiver.info)) {
                            receiver.receive(
                                            Messaging.any(receiver.info),
                                            null,
                                            receiver.node.block(to, size),
                                            ReceiveFlags.NONE)
                                    .delivers(payload(size));
                        }
                    }
                });
    }

    @Conformance
    void readOnlyMemoryCanBeSent(Node node, Messaging messaging) throws Exception {
        Port port = node.loopback();
        for (int size : Payloads.few(node.info)) {
            for (ByteBuffer bytes : List.of(ByteBuffer.allocate(size + 5), ByteBuffer.allocateDirect(size + 5))) {
                try (Buffer buffer = node.domain
                        .buffers()
                        .wrap(bytes.put(5, payload(size)).position(5).asReadOnlyBuffer())) {
                    Operation receive = port.receive(messaging, size);
                    port.start(
                                    Kind.SEND,
                                    context -> messaging.send(
                                            port.endpoint, port.peer, buffer.span(), TransmitFlags.NONE, 0, context))
                            .succeeds();
                    receive.delivers(payload(size));
                }
            }
        }
    }

    @Conformance(on = RDM)
    void endpointSendsToItself(Node node, Messaging messaging, Arrival arrival) throws Exception {
        Port port = node.loopback();
        for (int size : sizes(node.info)) {
            Operation early = arrival == Arrival.EXPECTED ? port.receive(messaging, size) : null;
            Operation send = port.send(messaging, payload(size));
            node.progress(Duration.ZERO);
            Operation receive = early != null ? early : port.receive(messaging, size);

            assertSame(
                    node.has(SOURCE) ? port.peer : null,
                    receive.delivers(payload(size)).peer());
            send.succeeds();
        }
    }

    @Conformance(given = {ORDERED, INJECTS})
    void injectFreesItsBufferAtOnceAndReportsNothing(Pair pair, Messaging messaging, Arrival arrival) throws Exception {
        pair.run(
                sender -> arrival.sending(sender, () -> {
                    for (int size : Payloads.injectable(sender.info)) {
                        sender.inject(messaging, payload(size));
                    }
                    return null;
                }),
                receiver -> {
                    for (Operation receive : arrival.receiving(
                            receiver, () -> receiver.receiveAll(messaging, Payloads.injectable(receiver.info)))) {
                        assertFalse(
                                receive.delivers(payload(receive.block.length)).hasData());
                    }
                });
    }

    /** There are enough of them to outrun the path, where a provider might be tempted to queue one without a copy. */
    @Conformance(given = {ORDERED, INJECTS})
    void injectFlagFreesTheBufferAtOnceAndStillReports(Pair pair, Messaging messaging) throws Exception {
        int count = 200;
        pair.run(
                sender -> {
                    Block block = sender.node.block(sender.info.injectSize());
                    List<Operation> sends = new ArrayList<>();
                    for (int i = 0; i < count; i++) {
                        sends.add(sender.send(
                                messaging,
                                block.fill(payload(i, block.length)),
                                TransmitFlags.of(TransmitFlag.INJECT),
                                0));
                    }
                    block.clear();
                    Operation.allSucceed(sends);
                },
                receiver -> {
                    Thread.sleep(Node.MOMENT.toMillis());
                    for (int i = 0; i < count; i++) {
                        receiver.receive(messaging, receiver.info.injectSize())
                                .delivers(payload(i, receiver.info.injectSize()));
                    }
                });
    }

    @Conformance(given = {ORDERED, CARRIES_DATA})
    void remoteDataComesWithEverySize(Pair pair, Messaging messaging, Arrival arrival) throws Exception {
        pair.run(
                sender -> Operation.allSucceed(arrival.sending(sender, () -> {
                    List<Operation> sends = new ArrayList<>();
                    for (int size : sizes(sender.info)) {
                        sends.add(sender.send(
                                messaging, sender.node.block(payload(size)), TransmitFlags.REMOTE_DATA, DATA * size));
                    }
                    return sends;
                })),
                receiver -> {
                    for (Operation receive :
                            arrival.receiving(receiver, () -> receiver.receiveAll(messaging, sizes(receiver.info)))) {
                        receive.delivers(payload(receive.block.length)).carries(DATA * receive.block.length);
                    }
                });
    }

    @Conformance(given = {INJECTS, CARRIES_DATA})
    void remoteDataComesWithAnInjectAndOnlyOnRequest(Node node, Messaging messaging) throws Exception {
        Port port = node.loopback();
        for (int size : Payloads.injectable(node.info)) {
            Block block = node.block(payload(size));
            port.inbox.retry("an inject", () -> messaging.inject(port.endpoint, port.peer, block.span, DATA));
            port.receive(messaging, size).delivers(payload(size)).carries(DATA);

            Operation send = port.send(messaging, block, TransmitFlags.NONE, DATA);
            assertFalse(port.receive(messaging, size).delivers(payload(size)).hasData());
            send.succeeds();
        }
    }

    @Conformance(given = CARRIES_LARGE)
    void largeSendCompletesOnlyOnceAReceiveTakesIt(Pair pair, Messaging messaging) throws Exception {
        pair.run(
                sender -> {
                    Operation send = sender.send(messaging, payload(largest(sender.info)));
                    sender.settle();
                    send.assertPending();
                    sender.meet();
                    send.succeeds();
                },
                receiver -> {
                    receiver.settle();
                    receiver.meet();
                    receiver.receive(messaging, largest(receiver.info)).delivers(payload(largest(receiver.info)));
                });
    }

    @Conformance(given = {ORDERED, INJECTS})
    void waitingMessagesHoldTheirSenderBackAtTheLimit(Pair pair, Messaging messaging) throws Exception {
        pair.run(
                new Setup().setting("FI_UNEXPECTED_LIMIT", "64k"),
                sender -> {
                    Block block = sender.node.block(Math.min(1024, sender.info.injectSize()));
                    int sent = 0;
                    for (int refusals = 0; refusals < 10; ) {
                        if (messaging.inject(
                                sender.endpoint, sender.peer, block.fill(payload(sent, block.length)).span)) {
                            sent++;
                            refusals = 0;
                            assertTrue((long) sent * block.length < 32 << 20, "the sender is never held back");
                        } else {
                            refusals += sent > 0 ? 1 : 0;
                            sender.node.progress(Node.MOMENT);
                        }
                    }
                    sender.tell(sent);
                },
                receiver -> {
                    Block block = receiver.node.block(Math.min(1024, receiver.info.injectSize()));
                    int sent = receiver.hear(Integer.class);
                    for (int i = 0; i < sent; i++) {
                        receiver.receive(messaging, null, block, ReceiveFlags.NONE)
                                .delivers(payload(i, block.length));
                    }
                });
    }

    @Conformance
    void contextMayBeNull(Node node, Messaging messaging) throws Exception {
        Port port = node.loopback();
        Block target = node.block(8);
        Span source = node.block(payload(8)).span;
        port.inbox.retry(
                "a receive", () -> messaging.receive(port.endpoint, null, target.span, ReceiveFlags.NONE, null));
        port.inbox.retry("a send", () -> messaging.send(port.endpoint, port.peer, source, TransmitFlags.NONE, 0, null));

        assertThat(List.of(port.inbox.take(null).kind(), port.inbox.take(null).kind()))
                .containsExactlyInAnyOrder(Kind.SEND, Kind.RECEIVE);
        target.assertHolds(payload(8));
    }
}
