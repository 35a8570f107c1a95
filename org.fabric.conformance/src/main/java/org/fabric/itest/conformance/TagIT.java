package org.fabric.itest.conformance;

import static org.fabric.api.Capability.MSG;
import static org.fabric.api.Capability.RECV;
import static org.fabric.api.Capability.SEND;
import static org.fabric.api.Capability.TAGGED;
import static org.fabric.itest.conformance.Payloads.largest;
import static org.fabric.itest.conformance.Payloads.payload;
import static org.fabric.itest.conformance.Trait.ORDERED;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;

/** Which receive takes which tagged message. */
@Conformance(
        needs = {TAGGED, SEND, RECV},
        given = ORDERED)
class TagIT {
    @Conformance
    void everyBitOfATagCounts(Pair pair, Arrival arrival) throws Exception {
        List<Long> tags = LongStream.concat(
                        LongStream.of(0, -1), LongStream.range(0, 64).map(bit -> 1L << bit))
                .boxed()
                .toList();
        List<Wish> backwards = new ArrayList<>();
        for (int i = tags.size() - 1; i >= 0; i--) {
            backwards.add(new Wish(tags.get(i), 0, i));
        }
        match(pair, arrival, tags, backwards);
    }

    @Conformance
    void ignoredBitsDoNotCountOnEitherSide(Pair pair, Arrival arrival) throws Exception {
        match(
                pair,
                arrival,
                List.of(0x1200L, 0x0134L, Long.MIN_VALUE | 5, 6L, 0x77L),
                List.of(
                        new Wish(0x01FF, 0xFF, 1),
                        new Wish(5, Long.MIN_VALUE, 2),
                        new Wish(Long.MIN_VALUE | 6, Long.MIN_VALUE, 3),
                        new Wish(0x70, 0x03, Wish.NONE),
                        new Wish(0x1000, 0x0200, 0),
                        new Wish(42, -1, 4)));
    }

    @Conformance
    void olderReceiveWinsWhetherExactOrMasked(Pair pair, Arrival arrival) throws Exception {
        match(
                pair,
                arrival,
                List.of(7L, 7L, 7L, 7L),
                List.of(
                        new Wish(0, -1, 0),
                        new Wish(7, 0, 1),
                        new Wish(4, 3, 2),
                        new Wish(7, 0, 3),
                        new Wish(0, -1, Wish.NONE)));
    }

    @Conformance
    void receiveTakesTheOldestMessageThatItAccepts(Pair pair, Arrival arrival) throws Exception {
        match(
                pair,
                arrival,
                List.of(1L, 2L, 1L, 3L, 2L, 1L),
                List.of(
                        new Wish(2, 0, 1),
                        new Wish(2, 1, 3),
                        new Wish(0, -1, 0),
                        new Wish(1, 0, 2),
                        new Wish(0, -1, 4),
                        new Wish(1, 0, 5)));
    }

    @Conformance
    void largeMessageThatNobodyWantsYetBlocksNoOther(Pair pair) throws Exception {
        pair.run(
                sender -> Operation.allSucceed(List.of(
                        sender.sendTagged(1, payload(1, largest(sender.info))),
                        sender.sendTagged(2, payload(2, largest(sender.info))),
                        sender.sendTagged(3, payload(8)))),
                receiver -> {
                    int large = largest(receiver.info);
                    receiver.receiveTagged(3, 0, 8).delivers(payload(8));
                    receiver.receiveTagged(2, 0, large).delivers(payload(2, large));
                    receiver.receiveTagged(1, 0, large).delivers(payload(1, large));
                });
    }

    @Conformance(needs = MSG)
    void taggedAndUntaggedNeverMatch(Node node) throws Exception {
        Port port = node.loopback();
        Operation anyTag = port.receiveTagged(0, -1, 8);
        port.assertUsable(Messaging.UNTAGGED);
        anyTag.cancel();

        Operation untagged = port.receive(Messaging.UNTAGGED, 8);
        Operation send = port.sendTagged(0, payload(8));
        port.awaitMessage(0);
        Operation later = port.receive(Messaging.UNTAGGED, 8);
        port.receiveTagged(0, 0, 8).delivers(payload(8));
        send.succeeds();
        untagged.cancel();
        later.cancel();
    }

    /** Sends a message with each tag and posts each wish, both in order. */
    private static void match(Pair pair, Arrival arrival, List<Long> tags, List<Wish> wishes) throws Exception {
        pair.run(
                sender -> Operation.allSucceed(arrival.sending(sender, () -> {
                    List<Operation> sends = new ArrayList<>();
                    for (long tag : tags) {
                        sends.add(sender.sendTagged(tag, payload(sends.size(), 16)));
                    }
                    return sends;
                })),
                receiver -> {
                    List<Operation> receives = arrival.receiving(receiver, () -> {
                        List<Operation> posted = new ArrayList<>();
                        for (Wish wish : wishes) {
                            posted.add(receiver.receiveTagged(wish.tag, wish.ignore, 16));
                        }
                        return posted;
                    });
                    for (int i = 0; i < wishes.size(); i++) {
                        int message = wishes.get(i).message;
                        if (message != Wish.NONE) {
                            assertEquals(
                                    tags.get(message),
                                    receives.get(i)
                                            .delivers(payload(message, 16))
                                            .tag());
                        }
                    }
                    for (int i = 0; i < wishes.size(); i++) {
                        if (wishes.get(i).message == Wish.NONE) {
                            assertEquals(
                                    wishes.get(i).tag, receives.get(i).cancel().tag());
                        }
                    }
                });
    }

    /** A receive, and the index of the message that it must get. */
    private record Wish(long tag, long ignore, int message) implements Serializable {
        static final int NONE = -1;
    }
}
