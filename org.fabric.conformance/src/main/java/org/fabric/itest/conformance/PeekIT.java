package org.fabric.itest.conformance;

import static org.fabric.api.Capability.DIRECTED_RECV;
import static org.fabric.api.Capability.RECV;
import static org.fabric.api.Capability.SEND;
import static org.fabric.api.Capability.SOURCE;
import static org.fabric.api.Capability.TAGGED;
import static org.fabric.api.ErrorCode.INVALID_ARGUMENT;
import static org.fabric.api.ErrorCode.NO_MESSAGE;
import static org.fabric.api.ErrorCode.TRUNCATED;
import static org.fabric.itest.conformance.Payloads.payload;
import static org.fabric.itest.conformance.Payloads.prefix;
import static org.fabric.itest.conformance.Payloads.sizes;
import static org.fabric.itest.conformance.Refusals.assertRefused;
import static org.fabric.itest.conformance.Trait.CARRIES_DATA;
import static org.fabric.itest.conformance.Trait.ORDERED;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertSame;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import org.fabric.api.Completion.Kind;
import org.fabric.api.Peer;
import org.fabric.api.TaggedOperations.PeekAction;
import org.fabric.api.TransmitFlags;

/** Looking at, claiming and discarding messages that wait. */
@Conformance(needs = {TAGGED, SEND, RECV})
class PeekIT {
    @Conformance
    void peekDescribesAMessageAndLeavesIt(Pair pair) throws Exception {
        pair.run(
                sender -> {
                    TransmitFlags flags =
                            CARRIES_DATA.holdsFor(sender.info) ? TransmitFlags.REMOTE_DATA : TransmitFlags.NONE;
                    for (int size : sizes(sender.info)) {
                        sender.send(Messaging.TAGGED, sender.node.block(payload(size)), flags, ~size)
                                .succeeds();
                        sender.meet();
                    }
                },
                receiver -> {
                    for (int size : sizes(receiver.info)) {
                        receiver.awaitMessage(Messaging.TAG);
                        Outcome found =
                                receiver.peek(null, 0, -1, PeekAction.LEAVE).succeeds();
                        Messaging.TAGGED.assertMarks(found);
                        assertEquals(size, found.length());
                        assertSame(receiver.node.has(SOURCE) ? receiver.peer : null, found.peer());
                        if (CARRIES_DATA.holdsFor(receiver.info)) {
                            found.carries(~size);
                        }
                        receiver.receive(Messaging.TAGGED, size).delivers(payload(size));
                        receiver.meet();
                    }
                });
    }

    @Conformance
    void peekThatFindsNothingSaysSoAndWaitsForNothing(Node node, PeekAction action) throws Exception {
        Port port = node.loopback();
        Operation send = port.sendTagged(1, payload(8));
        port.awaitMessage(1);

        Operation peek = port.peek(null, Messaging.TAG, 0, action);
        peek.fails(NO_MESSAGE);
        assertRefused(() -> port.endpoint.discardClaimed(peek));
        port.assertUsable(Messaging.TAGGED);
        port.receiveTagged(1, 0, 8).delivers(payload(8));
        send.succeeds();
    }

    @Conformance(needs = DIRECTED_RECV)
    void peekHeedsItsSource(Node node) throws Exception {
        Port port = node.loopback();
        Peer self = port.peer;
        Operation send = node.partnerOf(port).sendTagged(1, payload(8));
        port.awaitMessage(1);

        port.peek(self, 1, 0, PeekAction.DISCARD).fails(NO_MESSAGE);
        assertSame(
                port.peer,
                port.peek(port.peer, 1, 0, PeekAction.DISCARD).succeeds().peer());
        send.succeeds();
    }

    @Conformance(given = ORDERED)
    void claimedMessagesAreReachedOnlyByTheirHandles(Pair pair) throws Exception {
        pair.run(PeekIT::sendEverySize, receiver -> {
            Deque<Operation> claims = claimEverySize(receiver);
            Operation ordinary = receiver.receiveTagged(0, -1, 8);
            receiver.peek(null, 0, -1, PeekAction.LEAVE).fails(NO_MESSAGE);

            List<Integer> sizes = sizes(receiver.info);
            for (int i = sizes.size() - 1; i >= 0; i--) {
                Operation claim = claims.removeLast();
                int size = sizes.get(i);
                Block block = receiver.node.block(i % 2 == 0 ? size : size / 2);
                claim.start(
                        context -> receiver.endpoint.receiveClaimed(block.buffer, Block.GUARD, block.length, context));

                Outcome outcome = claim.ends().is(Kind.RECEIVE, block.length < size ? TRUNCATED : null);
                Messaging.TAGGED.assertMarks(outcome);
                assertEquals(block.length, outcome.length());
                assertEquals(size - block.length, outcome.lostLength());
                block.assertHolds(prefix(payload(size), block.length));
                assertRefused(() -> receiver.endpoint.receiveClaimed(block.buffer, 0, 1, claim));
            }
            ordinary.cancel();
        });
    }

    @Conformance(given = ORDERED)
    void claimedMessageCanBeDiscarded(Pair pair) throws Exception {
        pair.run(PeekIT::sendEverySize, receiver -> {
            for (Operation claim : claimEverySize(receiver)) {
                claim.start(receiver.endpoint::discardClaimed).succeeds();
                assertRefused(() -> receiver.endpoint.discardClaimed(claim));
            }
            receiver.peek(null, 0, -1, PeekAction.LEAVE).fails(NO_MESSAGE);
        });
    }

    @Conformance(given = ORDERED)
    void discardDropsOneMessageAndItsSendSucceeds(Pair pair) throws Exception {
        pair.run(PeekIT::sendEverySize, receiver -> {
            for (int size : sizes(receiver.info)) {
                receiver.awaitMessage(Messaging.TAG);
                assertEquals(
                        size,
                        receiver.peek(null, Messaging.TAG, 0, PeekAction.DISCARD)
                                .succeeds()
                                .length());
            }
            receiver.peek(null, 0, -1, PeekAction.LEAVE).fails(NO_MESSAGE);
        });
    }

    @Conformance
    void claimNeedsAHandleOfItsOwn(Node node) throws Exception {
        Port port = node.loopback();
        List<Operation> sends = List.of(port.sendTagged(1, payload(8)), port.sendTagged(2, payload(9)));
        port.awaitMessage(1);
        port.awaitMessage(2);
        Operation claim = port.peek(null, 1, 0, PeekAction.CLAIM);
        claim.succeeds();

        assertRefused(() -> port.endpoint.peek(null, 2, 0, PeekAction.CLAIM, null));
        assertRefused(() -> port.endpoint.peek(null, 2, 0, PeekAction.CLAIM, claim));
        assertRefused(INVALID_ARGUMENT, () -> port.endpoint.receiveClaimed(node.buffer(Memory.HEAP, 8), 1, 8, claim));
        assertFalse(port.endpoint.cancel(claim));
        port.receiveTagged(2, 0, 9).delivers(payload(9));
        claim.start(port.endpoint::discardClaimed).succeeds();
        Operation.allSucceed(sends);
    }

    private static void sendEverySize(Side sender) throws InterruptedException {
        Operation.allSucceed(sender.sendAll(Messaging.TAGGED, Payloads.of(sizes(sender.info))));
    }

    private static Deque<Operation> claimEverySize(Side receiver) throws InterruptedException {
        Deque<Operation> claims = new ArrayDeque<>();
        for (int size : sizes(receiver.info)) {
            receiver.awaitMessage(Messaging.TAG);
            claims.add(receiver.peek(null, Messaging.TAG, 0, PeekAction.CLAIM));
            assertEquals(size, claims.getLast().succeeds().length());
        }
        return claims;
    }
}
