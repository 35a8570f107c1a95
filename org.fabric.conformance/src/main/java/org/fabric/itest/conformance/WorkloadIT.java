package org.fabric.itest.conformance;

import static org.fabric.api.Capability.ATOMIC;
import static org.fabric.api.Capability.RECV;
import static org.fabric.api.Capability.RMA;
import static org.fabric.api.Capability.SEND;
import static org.fabric.api.ErrorCode.CANCELED;
import static org.fabric.api.ErrorCode.TRUNCATED;
import static org.fabric.itest.conformance.Payloads.payload;
import static org.fabric.itest.conformance.Trait.ORDERED;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.fabric.api.AtomicOp;
import org.fabric.api.Completion.Kind;
import org.fabric.api.Datatype;
import org.fabric.api.Peer;
import org.fabric.api.ReceiveFlags;
import org.fabric.api.RemoteRegion;
import org.fabric.api.Threading;
import org.fabric.api.TransmitFlag;
import org.fabric.api.TransmitFlags;
import org.fabric.itest.support.Scale;

/** Both sides do everything at once, in a seeded random order, and a simple model says what must come of it. */
@Conformance(
        needs = {SEND, RECV},
        given = ORDERED)
class WorkloadIT {
    private static final long SEED = Long.getLong("fabric.seed", 1);
    private static final int ROUNDS = Boolean.getBoolean("fabric.soak") ? 2000 : Scale.count(25);

    @Conformance
    void randomWorkloadAgreesWithTheModel(Pair pair, Threading threading) throws Exception {
        pair.run(
                new Setup().threading(threading).capacity(16),
                side -> new Worker(side, 0).run(),
                side -> new Worker(side, 1).run());
    }

    /** Starts something, and returns how to check its end. */
    private interface Action {
        Node.Step start() throws InterruptedException;
    }

    private static final class Worker {
        /** Each round has one access to each slot of the peer's region, so that their order does not matter. */
        private static final int SLOTS = 8;

        private static final int SLOT = 40_000;

        private final Side side;
        private final int rank;
        private final Random random;
        private final byte[] model = new byte[SLOTS * SLOT];
        private final List<Operation> unmatched = new ArrayList<>();
        private RemoteRegion region;

        Worker(Side side, int rank) {
            this.side = side;
            this.rank = rank;
            random = new Random(SEED * 2 + rank);
        }

        void run() throws InterruptedException {
            Block exposed = side.share(model);
            region = side.hearRegion();
            for (int round = 0; round < ROUNDS; round++) {
                try {
                    play(round);
                } catch (AssertionError e) {
                    throw new AssertionError("round " + round + " of fabric.seed=" + SEED + ": " + e.getMessage(), e);
                }
                side.node.closeBuffersBut(exposed.buffer);
            }
            side.tell(model);
            exposed.assertHolds(side.hear(byte[].class));
        }

        private void play(int round) throws InterruptedException {
            List<Iterator<Action>> streams = new ArrayList<>(List.of(
                    traffic(round, rank).messages.stream().map(this::send).iterator(),
                    traffic(round, 1 - rank).receives.stream()
                            .map(this::receive)
                            .iterator(),
                    IntStream.range(0, SLOTS)
                            .mapToObj(slot -> access(slot * SLOT))
                            .iterator()));
            List<Node.Step> checks = new ArrayList<>();
            while (!streams.isEmpty()) {
                Iterator<Action> stream = streams.get(random.nextInt(streams.size()));
                checks.add(stream.next().start());
                streams.removeIf(candidate -> !candidate.hasNext());
                if (random.nextInt(4) == 0) {
                    side.inbox.drain();
                }
            }
            for (Node.Step check : checks) {
                check.run();
            }
            for (Operation receive : unmatched) {
                assertTrue(side.endpoint.cancel(receive), "a receive took a message that was not for it");
                receive.fails(CANCELED);
            }
            unmatched.clear();
            side.meet();
        }

        private Traffic traffic(int round, int sender) {
            return new Traffic(side.info, new SplittableRandom(SEED << 32 | round * 2L + sender).nextLong());
        }

        private Action send(Traffic.Message message) {
            return () -> {
                int pieces = message.style() == Traffic.Style.SPANS ? side.info.spanLimit() : 1;
                Scatter source = Scatter.of(side.node, message.length(), pieces, message.seed())
                        .fill(payload(message.seed(), message.length()));
                TransmitFlags flags = flags(message);
                Operation send = side.start(
                        Kind.SEND,
                        context -> message.tagged()
                                ? side.endpoint.sendTagged(
                                        side.peer, message.tag(), source.spans(), flags, message.seed(), context)
                                : side.endpoint.send(side.peer, source.spans(), flags, message.seed(), context));
                if (message.style() == Traffic.Style.INJECT) {
                    source.blocks().forEach(Block::clear);
                }
                return send::succeeds;
            };
        }

        private Action receive(Traffic.Receive wish) {
            return () -> {
                Scatter target = Scatter.of(
                        side.node, wish.capacity(), 1 + random.nextInt(side.info.spanLimit()), random.nextLong());
                Peer source = wish.directed() ? side.peer : null;
                Operation receive = side.start(
                        Kind.RECEIVE,
                        context -> wish.tagged()
                                ? side.endpoint.receiveTagged(
                                        source, wish.tag(), wish.ignore(), target.spans(), ReceiveFlags.NONE, context)
                                : side.endpoint.receive(source, target.spans(), ReceiveFlags.NONE, context));
                if (wish.message() == null) {
                    return () -> unmatched.add(receive);
                }
                return () -> assertReceived(wish, receive.ends(), target);
            };
        }

        private Action access(int slot) {
            int offset = slot + Long.BYTES * random.nextInt(100);
            byte[] bytes = payload(random.nextLong(), Traffic.length(random, slot + SLOT - offset));
            int choice = random.nextInt(3);
            if (choice == 0
                    && side.node.domain.maxFetchCount(AtomicOp.SUM, Datatype.UINT64) > 0
                    && side.node.has(ATOMIC)) {
                return () -> add(offset, random.nextLong());
            }
            if (!side.node.has(RMA)) {
                return () -> () -> {};
            }
            return choice == 1 ? () -> read(offset, bytes.length) : () -> write(offset, bytes);
        }

        private Node.Step read(int offset, int length) throws InterruptedException {
            Operation read = side.read(length, region, offset);
            return () -> read.delivers(Arrays.copyOfRange(model, offset, offset + length));
        }

        private Node.Step write(int offset, byte[] bytes) throws InterruptedException {
            System.arraycopy(bytes, 0, model, offset, bytes.length);
            return side.write(bytes, region, offset)::succeeds;
        }

        private Node.Step add(int offset, long amount) throws InterruptedException {
            AtomicModel numbers = new AtomicModel(Datatype.UINT64);
            long before = numbers.decode(model, offset / Long.BYTES);
            System.arraycopy(numbers.encode(before + amount), 0, model, offset, Long.BYTES);
            Operation fetch = side.fetch(AtomicOp.SUM, Datatype.UINT64, numbers.encode(amount), region, offset);
            return () -> {
                fetch.succeeds();
                fetch.block.assertHolds(numbers.encode(before));
            };
        }
    }

    private static TransmitFlags flags(Traffic.Message message) {
        TransmitFlag style = switch (message.style()) {
            case INJECT -> TransmitFlag.INJECT;
            case DELIVERY -> TransmitFlag.DELIVERY_COMPLETE;
            case PLAIN, SPANS -> TransmitFlag.TRANSMIT_COMPLETE;
        };
        return message.withData() ? TransmitFlags.of(style, TransmitFlag.REMOTE_DATA) : TransmitFlags.of(style);
    }

    private static void assertReceived(Traffic.Receive wish, Outcome outcome, Scatter target) {
        Traffic.Message message = wish.message();
        int fits = Math.min(message.length(), wish.capacity());
        outcome.is(Kind.RECEIVE, fits < message.length() ? TRUNCATED : null);
        assertEquals(fits, outcome.length(), wish::toString);
        assertEquals(message.length() - fits, outcome.lostLength(), wish::toString);
        assertEquals(message.tagged(), outcome.isTagged(), wish::toString);
        assertTrue(!message.tagged() || message.tag() == outcome.tag(), wish::toString);
        assertEquals(message.withData(), outcome.hasData(), wish::toString);
        if (message.withData()) {
            outcome.carries(message.seed());
        }
        target.assertHolds(payload(message.seed(), fits));
    }
}
