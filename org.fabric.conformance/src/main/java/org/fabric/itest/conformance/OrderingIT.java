package org.fabric.itest.conformance;

import static org.fabric.api.Capability.ATOMIC;
import static org.fabric.api.Capability.RMA;
import static org.fabric.itest.conformance.Payloads.capped;
import static org.fabric.itest.conformance.Payloads.largest;
import static org.fabric.itest.conformance.Payloads.payload;
import static org.fabric.itest.conformance.Trait.INJECTS;
import static org.fabric.itest.conformance.Trait.ORDERED;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.fabric.api.AtomicOp;
import org.fabric.api.Completion.Kind;
import org.fabric.api.Datatype;
import org.fabric.api.Info;
import org.fabric.api.Ordering;
import org.fabric.api.RemoteRegion;
import org.fabric.api.TransmitFlags;
import org.fabric.itest.support.Scale;

/**
 * Each ordering that an entry advertises. The earlier operation is long and the later one short, so the later would win
 * a race; they meet in the last eight bytes of a region.
 */
class OrderingIT {
    private static final int TAIL = Long.BYTES;

    /** A way to do what an ordering calls a send, a read or a write. */
    private enum Action {
        MESSAGE,
        RMA_READ,
        RMA_WRITE,
        ATOMIC_READ,
        ATOMIC_WRITE;

        static List<Action> named(String word, String family, Info info) {
            if (word.equals("SEND")) {
                return List.of(MESSAGE);
            }
            return Stream.of(RMA, ATOMIC)
                    .filter(means -> info.caps().contains(means) && (family == null || family.equals(means.name())))
                    .map(means -> valueOf(means + "_" + word))
                    .toList();
        }

        boolean reads() {
            return this == RMA_READ || this == ATOMIC_READ;
        }

        boolean writes() {
            return this == RMA_WRITE || this == ATOMIC_WRITE;
        }

        /** Starts on the end of the region; whatever is written or sent consists of the mark. */
        Operation start(Port port, RemoteRegion region, int length, int mark, TransmitFlags flags)
                throws InterruptedException {
            boolean atomic = this == ATOMIC_READ || this == ATOMIC_WRITE;
            Block block = port.node.block(filled(atomic ? TAIL : length, mark));
            long offset = region.length() - block.length;
            return switch (this) {
                case MESSAGE -> port.send(Messaging.any(port.info), block, TransmitFlags.NONE, 0);
                case RMA_READ -> port.read(length, region, offset);
                case RMA_WRITE -> port.write(block, region, offset, flags, 0);
                case ATOMIC_READ -> port.fetch(AtomicOp.READ, Datatype.UINT64, block.contents(), region, offset);
                case ATOMIC_WRITE ->
                    port.start(
                            Kind.ATOMIC,
                            context -> port.endpoint.atomic(
                                    port.peer,
                                    AtomicOp.WRITE,
                                    Datatype.UINT64,
                                    block.span,
                                    region,
                                    offset,
                                    flags,
                                    context));
            };
        }
    }

    /** The region starts as zeros; the earlier operation's mark is 1, and the later one's is 2. */
    private record Race(Action earlier, Action later, int length) {
        static List<Race> of(Ordering ordering, Info info) {
            List<String> words = List.of(ordering.name().split("_"));
            String family = words.size() == 4 ? words.get(0) : null;
            List<Race> races = new ArrayList<>();
            for (Action earlier : Action.named(words.get(words.size() - 1), family, info)) {
                for (Action later : Action.named(words.get(words.size() - 3), family, info)) {
                    Stream.of(TAIL, capped(info, 5000) / TAIL * TAIL, largest(info) / TAIL * TAIL)
                            .forEach(length -> races.add(new Race(earlier, later, length)));
                }
            }
            return races;
        }

        void initiate(Side side) throws InterruptedException {
            RemoteRegion region = side.hearRegion();
            Operation first = earlier.start(side, region, length, 1, TransmitFlags.NONE);
            Operation second = later.start(side, region, TAIL, 2, TransmitFlags.DELIVERY_COMPLETE);
            second.succeeds();
            side.meet();
            first.succeeds();
            finish(side);
            if (earlier.reads() && later.reads()) {
                assertTrue(last(first.block) <= last(second.block), this::toString);
            } else if (earlier.reads()) {
                assertEquals(0, last(first.block), this::toString);
            } else if (earlier.writes() && later.reads()) {
                assertEquals(1, last(second.block), this::toString);
            }
        }

        void serve(Side side) throws InterruptedException {
            Messaging messaging = Messaging.any(side.info);
            Operation first = earlier == Action.MESSAGE ? side.receive(messaging, length) : null;
            Operation second = later == Action.MESSAGE ? side.receive(messaging, TAIL) : null;
            Block block = side.share(new byte[length]);
            if (second != null) {
                second.delivers(filled(TAIL, 2));
                assertEquals(earlier.writes() ? 1 : 0, last(block), this::toString);
                block.fill(filled(length, 3));
            } else if (earlier.reads() && later.reads()) {
                countUpUntilDone(side, block);
            }
            side.meet();
            if (first != null) {
                assertFalse(side.endpoint.cancel(first), () -> "the message has not matched yet: " + this);
                first.delivers(filled(length, 1));
            }
            finish(side);
            if (later.writes()) {
                assertEquals(2, last(block), this::toString);
            }
        }

        /** A write that was overtaken may land after its own completion. */
        private void finish(Side side) throws InterruptedException {
            if (earlier.writes() && later.writes()) {
                side.settle();
            } else {
                side.meet();
            }
        }

        /** Reads change nothing, so the target must, for their order to show. */
        private static void countUpUntilDone(Side side, Block block) throws InterruptedException {
            side.node.waitFor("the reads", side::hasWord, () -> {
                block.buffer.putByte(Block.GUARD + block.length - 1, (byte) Math.min(Byte.MAX_VALUE, last(block) + 1));
                side.node.progress(Duration.ofNanos(100_000));
            });
        }
    }

    @Conformance
    void laterOperationDoesNotOvertake(Pair pair, Ordering ordering) throws Exception {
        pair.run(
                initiator -> {
                    for (Race race : Race.of(ordering, initiator.info)) {
                        race.initiate(initiator);
                    }
                },
                target -> {
                    for (Race race : Race.of(ordering, target.info)) {
                        race.serve(target);
                    }
                });
    }

    /** Injects cannot wait in the sender's queue as sends do, and must not use that to get ahead. */
    @Conformance(given = {ORDERED, INJECTS})
    void injectsKeepTheirPlaceAmongQueuedSends(Pair pair, Messaging messaging) throws Exception {
        int count = 2 * Scale.count(200);
        int length = capped(pair.info(), 5000);
        pair.run(
                sender -> {
                    List<Operation> sends = new ArrayList<>();
                    for (int i = 0; i < count; i++) {
                        if (i % 40 == 39) {
                            sender.inject(messaging, payload(i, 1));
                        } else {
                            sends.add(sender.send(messaging, payload(i, length)));
                        }
                    }
                    Operation.allSucceed(sends);
                },
                receiver -> {
                    Thread.sleep(Node.MOMENT.toMillis());
                    for (int i = 0; i < count; i++) {
                        receiver.receive(messaging, length).delivers(payload(i, i % 40 == 39 ? 1 : length));
                    }
                });
    }

    private static byte[] filled(int length, int mark) {
        byte[] bytes = new byte[length];
        Arrays.fill(bytes, (byte) mark);
        return bytes;
    }

    private static int last(Block block) {
        return block.buffer.getByte(Block.GUARD + block.length - 1);
    }
}
