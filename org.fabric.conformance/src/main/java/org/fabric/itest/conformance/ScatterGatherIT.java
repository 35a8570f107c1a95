package org.fabric.itest.conformance;

import static org.fabric.api.Capability.READ;
import static org.fabric.api.Capability.REMOTE_READ;
import static org.fabric.api.Capability.REMOTE_WRITE;
import static org.fabric.api.Capability.RMA;
import static org.fabric.api.Capability.WRITE;
import static org.fabric.api.ErrorCode.TRUNCATED;
import static org.fabric.itest.conformance.Payloads.largest;
import static org.fabric.itest.conformance.Payloads.payload;
import static org.fabric.itest.conformance.Payloads.sizes;
import static org.fabric.itest.conformance.Trait.GATHERS;
import static org.fabric.itest.conformance.Trait.ORDERED;
import static org.fabric.itest.conformance.Trait.TOLERANT;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.ArrayList;
import java.util.List;
import org.fabric.api.Completion.Kind;
import org.fabric.api.ReceiveFlags;
import org.fabric.api.RemoteRegion;
import org.fabric.api.Span;
import org.fabric.api.TransmitFlags;

/** Operations on lists of spans. Each list is emptied once the call returns, as it is not kept. */
@Conformance(given = GATHERS)
class ScatterGatherIT {
    @Conformance(given = ORDERED)
    void messageIsCutDifferentlyAtEachEnd(Pair pair, Messaging messaging, Arrival arrival) throws Exception {
        pair.run(
                sender -> Operation.allSucceed(arrival.sending(sender, () -> {
                    List<Operation> sends = new ArrayList<>();
                    for (int size : sizes(sender.info)) {
                        List<Span> spans =
                                scatter(sender, size, size).fill(payload(size)).spans();
                        sends.add(sender.start(
                                Kind.SEND,
                                context -> messaging.send(
                                        sender.endpoint, sender.peer, spans, TransmitFlags.NONE, 0, context)));
                        spans.clear();
                    }
                    return sends;
                })),
                receiver -> {
                    List<Integer> sizes = sizes(receiver.info);
                    List<Scatter> targets = sizes.stream()
                            .map(size -> scatter(receiver, capacity(receiver, size), ~size))
                            .toList();
                    List<Operation> receives = arrival.receiving(receiver, () -> {
                        List<Operation> posted = new ArrayList<>();
                        for (Scatter target : targets) {
                            List<Span> spans = target.spans();
                            posted.add(receiver.start(
                                    Kind.RECEIVE,
                                    context -> messaging.receive(
                                            receiver.endpoint, null, spans, ReceiveFlags.NONE, context)));
                            spans.clear();
                        }
                        return posted;
                    });
                    for (int i = 0; i < sizes.size(); i++) {
                        int size = sizes.get(i);
                        int fits = Math.min(size, capacity(receiver, size));
                        Outcome outcome = receives.get(i).ends().is(Kind.RECEIVE, fits < size ? TRUNCATED : null);
                        assertEquals(
                                List.of((long) fits, (long) size - fits, (long) Block.GUARD),
                                List.of(outcome.length(), outcome.lostLength(), outcome.offset()));
                        targets.get(i).assertHolds(payload(size));
                    }
                });
    }

    @Conformance
    void emptyListIsAnEmptyMessage(Node node, Messaging messaging) throws Exception {
        Port port = node.loopback();
        Operation receive = port.start(
                Kind.RECEIVE, context -> messaging.receive(port.endpoint, null, List.of(), ReceiveFlags.NONE, context));
        port.start(
                        Kind.SEND,
                        context -> messaging.send(port.endpoint, port.peer, List.of(), TransmitFlags.NONE, 0, context))
                .succeeds();

        assertEquals(0, receive.succeeds().length());
    }

    @Conformance(needs = {RMA, READ, WRITE, REMOTE_READ, REMOTE_WRITE})
    void writeGathersAndReadScatters(Pair pair) throws Exception {
        pair.run(
                initiator -> {
                    RemoteRegion region = initiator.hearRegion();
                    for (int size : sizes(initiator.info)) {
                        List<Span> sources = scatter(initiator, size, size)
                                .fill(payload(size))
                                .spans();
                        Operation write = initiator.start(
                                Kind.WRITE,
                                context -> initiator.endpoint.write(
                                        initiator.peer,
                                        sources,
                                        region,
                                        3,
                                        TransmitFlags.DELIVERY_COMPLETE,
                                        0,
                                        context));
                        sources.clear();
                        assertEquals(size, write.succeeds().length());

                        Scatter target = scatter(initiator, size, ~size);
                        List<Span> targets = target.spans();
                        Operation read = initiator.start(
                                Kind.READ,
                                context -> initiator.endpoint.read(
                                        initiator.peer, targets, region, 3, TransmitFlags.NONE, context));
                        targets.clear();
                        assertEquals(size, read.succeeds().length());
                        target.assertHolds(payload(size));
                    }
                    initiator.meet();
                },
                target -> {
                    Block block = target.share(Block.blank(largest(target.info) + 3));
                    target.meet();
                    block.assertHolds(3, payload(largest(target.info)));
                });
    }

    /** Neighbouring sizes get a receive that is exact, too short and too long. */
    private static int capacity(Port port, int size) {
        return switch (size % 3) {
            case 0 -> size;
            case 1 -> TOLERANT.holdsFor(port.info) ? size - size / 3 : size;
            default -> size + 50;
        };
    }

    private static Scatter scatter(Port port, int length, long seed) {
        return Scatter.of(port.node, length, port.info.spanLimit(), seed);
    }
}
