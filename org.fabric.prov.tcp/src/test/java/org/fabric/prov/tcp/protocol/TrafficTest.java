package org.fabric.prov.tcp.protocol;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.fabric.api.Buffer;
import org.fabric.api.ErrorCode;
import org.fabric.api.TransmitFlag;
import org.fabric.api.TransmitFlags;
import org.fabric.prov.tcp.wire.Dialect;
import org.fabric.prov.tcp.wire.Limits;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Random traffic in both directions, over a stream that arrives in random pieces. */
class TrafficTest {
    private static final int ROOMY = 64 << 20;

    /** The lengths at which a message changes its way: the inject size, direct transfer, rendezvous, and a chunk. */
    private static final int[] EDGES = {1, 40, 4096, 16 << 10, 64 << 10, 64 << 10, 200_000, 1 << 20};

    /** A message, whose text has its index as its number. An inject has no send. */
    private static final class Message {
        final int length;
        final Transfer send;
        Transfer receive;

        Message(int length, Transfer send) {
            this.length = length;
            this.send = send;
        }
    }

    /** The messages of one direction. */
    private static final class Flow {
        final List<Message> messages = new ArrayList<>();
        final Side from;
        final Side to;
        int posted;

        Flow(Side from, Side to) {
            this.from = from;
            this.to = to;
        }

        void send(Random random, int length) {
            int number = messages.size();
            if (length <= Limits.INJECT_SIZE && random.nextBoolean()) {
                assertThat(from.inject(number, length)).isTrue();
                messages.add(new Message(length, null));
            } else {
                TransmitFlags flags = random.nextBoolean() ? TransmitFlags.NONE : TransmitFlags.of(TransmitFlag.MORE);
                messages.add(new Message(length, from.send(from.span(number, length), flags)));
            }
        }

        void receive(Random random, int most) {
            for (int i = 0; i < most && posted < messages.size(); i++) {
                Message message = messages.get(posted++);
                // If this message is withdrawn, the receive must have room for a later one.
                int room = messages.stream()
                        .skip(posted - 1L)
                        .mapToInt(later -> later.length)
                        .max()
                        .orElseThrow();
                message.receive = to.receive(to.allocate(room, random.nextBoolean()));
            }
        }

        boolean hasEnded() {
            return messages.stream()
                    .allMatch(
                            message -> message.receive.hasEnded() && (message.send == null || message.send.hasEnded()));
        }
    }

    @Property(tries = 30, seed = "1")
    void everythingArrivesWholeAndInOrder(@ForAll Dialect dialect, @ForAll long seed, @ForAll boolean shortOfMemory) {
        int capacity = (shortOfMemory ? 80_000 : 1000) << Math.floorMod(seed, 4);
        try (Simulation net = new Simulation(dialect, seed, capacity, shortOfMemory ? 0 : ROOMY)) {
            List<Runnable> checks = new ArrayList<>();
            List<Transfer> accesses = new ArrayList<>();
            List<Flow> flows = play(net, 40, () -> accesses.add(access(net, checks)));
            finish(net, flows);
            net.finish(accesses.toArray(Transfer[]::new));

            checks.forEach(Runnable::run);
            for (Flow flow : flows) {
                assertDelivered(flow, flow.messages.size());
                assertThat(flow.from.faults).isEmpty();
            }
            net.settle(net.a, net.b);
            assertNothingIsHeld(net, 1);
        }
    }

    @ParameterizedTest
    @EnumSource
    void framesSurviveArrivingByteByByte(Dialect dialect) {
        try (Simulation net = new Simulation(dialect, 2, 7, ROOMY)) {
            net.maxFragment = 1;
            Flow flow = new Flow(net.a, net.b);
            for (int length = 0; length < 40; length++) {
                flow.send(net.random, length);
            }
            finish(net, List.of(flow));
            assertDelivered(flow, 40);
        }
    }

    @Property(tries = 60, seed = "3")
    void aCutEndsEverythingAndNothingIsLostInSilence(@ForAll Dialect dialect, @ForAll long seed) {
        try (Simulation net = new Simulation(dialect, seed, 30_000, ROOMY)) {
            List<Transfer> accesses = new ArrayList<>();
            List<Flow> flows =
                    play(net, 5 + net.random.nextInt(15), () -> accesses.add(access(net, new ArrayList<>())));
            net.a.stream.reset();
            net.b.stream.reset();
            net.settle(net.a, net.b);
            finish(net, flows);

            assertThat(accesses).allMatch(Transfer::hasEnded);
            flows.forEach(TrafficTest::assertLossIsReported);
            assertNothingIsHeld(net, 0);
        }
    }

    @ParameterizedTest
    @EnumSource
    void messagesOfADeadPeerStayInTheStreamUntilTheyAreWanted(Dialect dialect) {
        try (Simulation net = new Simulation(dialect, 4, 1 << 20, 0)) {
            for (int number = 0; number < 100; number++) {
                assertThat(net.a.inject(number, 4096)).isTrue();
            }
            net.a.close();
            net.settle(net.b);
            // Credit lets our own peers run over the limit.
            assertThat(net.b.statistic("tcp.connections")).isEqualTo(dialect.isExtended() ? 0 : 1);

            for (int number = 0; number < 100; number++) {
                Transfer receive = net.b.receive(4096);
                net.b.poll();
                receive.assertGot(number, 4096);
            }
            net.settle(net.b);
            assertThat(net.b.statistic("tcp.connections")).isZero();
        }
    }

    /** Starts sends, receives and other operations at random, with a random number of steps after each. */
    private static List<Flow> play(Simulation net, int rounds, Runnable other) {
        Random random = net.random;
        List<Flow> flows = List.of(new Flow(net.a, net.b), new Flow(net.b, net.a));
        for (int round = 0; round < rounds; round++) {
            flows.get(random.nextInt(2)).send(random, length(random));
            flows.get(random.nextInt(2)).receive(random, random.nextInt(3));
            if (random.nextInt(4) == 0) {
                other.run();
            }
            for (int steps = random.nextInt(2 << random.nextInt(8)); steps > 0; steps--) {
                net.step();
            }
        }
        return flows;
    }

    private static void finish(Simulation net, List<Flow> flows) {
        flows.forEach(flow -> flow.receive(net.random, Integer.MAX_VALUE));
        net.runUntil(() -> flows.stream().allMatch(Flow::hasEnded));
    }

    /** Starts a read or a write of a new region, and adds the check of its bytes. */
    private static Transfer access(Simulation net, List<Runnable> checks) {
        Side initiator = net.either();
        Side target = net.other(initiator);
        int length = 1 + length(net.random);
        int number = net.random.nextInt(1000);
        Buffer memory = target.allocate(length, true);
        boolean reads = net.random.nextBoolean();
        if (reads) {
            memory.put(0, Side.text(number, length));
        }
        Transfer access = reads
                ? initiator.read(initiator.allocate(length, net.random.nextBoolean()), target.expose(memory))
                : initiator.write(initiator.span(number, length), target.expose(memory));
        checks.add(access::assertSucceeded);
        checks.add(() -> Side.assertText(reads ? access.buffer : memory, number, length));
        return access;
    }

    private static int length(Random random) {
        int edge = EDGES[random.nextInt(EDGES.length)];
        return random.nextBoolean() ? edge - 1 + random.nextInt(3) : random.nextInt(edge);
    }

    private static void assertDelivered(Flow flow, int count) {
        for (int number = 0; number < count; number++) {
            Message message = flow.messages.get(number);
            message.receive.assertGot(number, message.length);
            if (message.send != null) {
                message.send.assertSucceeded();
            }
        }
    }

    /**
     * A receive that was posted late skips the long messages that were withdrawn, so the receives that succeeded are
     * matched to the messages by their bytes.
     */
    private static void assertLossIsReported(Flow flow) {
        int number = 0;
        int lostInjects = 0;
        for (Message slot : flow.messages) {
            if (slot.receive.hasSucceeded()) {
                for (; !slot.receive.holds(number, flow.messages.get(number).length); number++) {
                    lostInjects += assertNotConfirmed(flow.messages.get(number));
                }
                number++;
            }
        }
        for (; number < flow.messages.size(); number++) {
            lostInjects += assertNotConfirmed(flow.messages.get(number));
        }
        assertThat(flow.from.injectsReportedLost()).isGreaterThanOrEqualTo(lostInjects);
    }

    /** Returns 1 for an inject, and 0 for a send, which must have failed. */
    private static int assertNotConfirmed(Message lost) {
        if (lost.send == null) {
            return 1;
        }
        lost.send.assertFailed(ErrorCode.PEER_GONE, "has closed its connection");
        return 0;
    }

    private static void assertNothingIsHeld(Simulation net, long connections) {
        for (Side side : List.of(net.a, net.b)) {
            assertThat(side.endpoint.statistics())
                    .containsEntry("tcp.connections", connections)
                    .containsEntry("tcp.buffered.bytes", 0L)
                    .containsEntry("tcp.spooled.bytes", 0L)
                    .containsEntry("tcp.violations", 0L)
                    .containsEntry("pending.transmits", 0L);
        }
    }
}
