package org.fabric.prov.efa;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Random;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.fabric.api.Buffer;
import org.fabric.api.MemoryRegion;
import org.fabric.api.RemoteRegion;
import org.fabric.api.TransmitFlags;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Random operations in both directions on a rough wire, with a fault at a random moment. Every operation must end
 * once, and one that succeeds must have the right bytes. Without a fault, all must succeed.
 */
class RandomTrafficTest {
    private static final int SEEDS = Boolean.getBoolean("fabric.soak") ? 300 : 6;
    private static final int OPERATIONS = 80;
    private static final int[] LONGEST = {8, 100, 9000, 70_000, 200_000};

    @RegisterExtension
    final Cluster cluster = new Cluster();

    private final List<Outcome> operations = new ArrayList<>();

    /** What must hold once all operations have ended. */
    private final List<Runnable> checks = new ArrayList<>();

    private final Map<Node, Counter> counters = new HashMap<>();
    private Random random;

    enum Fault {
        NONE,
        /** One packet in fifty fails, and with it the link. */
        LOSS,
        /** One host is cut off for good. */
        SILENCE,
        /** One host is cut off until about the deadline, so that one end or both may give the other up. */
        OUTAGE,
        QUEUE_PAIR_STOPS
    }

    /** A long that only one peer adds to, so that each atomic's result is known in advance. */
    private static final class Counter {
        RemoteRegion region;
        long value;
    }

    static Stream<Arguments> cases() {
        return Stream.of(Fault.values())
                .flatMap(fault -> LongStream.range(0, SEEDS).mapToObj(seed -> Arguments.of(fault, seed)));
    }

    @ParameterizedTest(name = "{0}, seed {1}")
    @MethodSource("cases")
    void everyOperationEndsOnceWithTheRightBytes(Fault fault, long seed) {
        cluster.beRough(seed * Fault.values().length + fault.ordinal());
        cluster.rdma = seed % 2 == 0;
        // An end cannot tell libfabric that it has given it up, so libfabric's operations might wait for ever.
        cluster.wire.stripsExtension = fault == Fault.NONE && seed % 3 == 0;
        cluster.settings.put("FI_EFA_INTER_MIN_READ_MESSAGE_SIZE", "100000");
        cluster.settings.put("FI_UNEXPECTED_LIMIT", seed % 3 == 1 ? "32k" : "8m");
        random = cluster.wire.random;
        Node a = cluster.open();
        Node b = cluster.open();
        Map<Node, Queue<Runnable>> receives = Map.of(a, new ArrayDeque<>(), b, new ArrayDeque<>());

        int faultAt = random.nextInt(OPERATIONS);
        for (int number = 0; number < OPERATIONS; number++) {
            Node from = random.nextBoolean() ? a : b;
            Node to = from == a ? b : a;
            startOperation(from, to, number, receives.get(to));
            while (!receives.get(from).isEmpty() && random.nextInt(3) == 0) {
                receives.get(from).remove().run();
            }
            cluster.runFor(Duration.ofNanos(random.nextInt(300_000)));
            if (number == faultAt) {
                strike(fault, a);
            }
        }
        receives.get(a).forEach(Runnable::run);
        receives.get(b).forEach(Runnable::run);

        operations.forEach(cluster::await);
        checks.forEach(Runnable::run);
        if (fault == Fault.NONE) {
            operations.forEach(Outcome::succeeded);
        }
        cluster.runUntil("the heap to be given back", () -> a.count("efa.held.bytes") + b.count("efa.held.bytes") == 0);
    }

    private void strike(Fault fault, Node victim) {
        switch (fault) {
            case LOSS -> cluster.wire.loses = packet -> random.nextInt(50) == 0;
            case SILENCE -> cluster.wire.setSilent(victim.host(), true);
            case OUTAGE -> {
                cluster.wire.setSilent(victim.host(), true);
                cluster.runFor(Cluster.PEER_TIMEOUT.plusMillis(random.nextInt(600)));
                cluster.wire.setSilent(victim.host(), false);
            }
            case QUEUE_PAIR_STOPS -> victim.queuePair().stop();
            default -> {}
        }
    }

    private void startOperation(Node from, Node to, int number, Queue<Runnable> receives) {
        byte[] bytes = cluster.bytes(1 + random.nextInt(LONGEST[random.nextInt(LONGEST.length)]));
        switch (random.nextInt(6)) {
            case 0 -> write(from, to, bytes);
            case 1 -> read(from, to, bytes);
            case 2 -> fetchAndAdd(from, to);
            default -> receives.add(send(from, to, number, bytes));
        }
    }

    /** Starts a send, and returns what posts its receive. */
    private Runnable send(Node from, Node to, int tag, byte[] bytes) {
        TransmitFlags flags = random.nextInt(4) == 0 ? TransmitFlags.DELIVERY_COMPLETE : TransmitFlags.NONE;
        Outcome send = from.send(from.peer(to), tag, anyBuffer(from, bytes), bytes.length, flags);
        operations.add(send);
        return () -> {
            Outcome receive = to.receive(to.peer(from), tag, 0, anyBuffer(to, new byte[bytes.length]), bytes.length);
            operations.add(receive);
            checks.add(() -> {
                if (receive.hasSucceeded()) {
                    receive.delivered(bytes);
                } else if (send.hasSucceeded()) {
                    // Only the device had the message, and its endpoint then gave the sender up.
                    assertThat(to.count("efa.peers.failed")).isPositive();
                }
            });
        };
    }

    private void write(Node from, Node to, byte[] bytes) {
        MemoryRegion region = to.expose(new byte[bytes.length]);
        Outcome write = from.write(
                to, anyBuffer(from, bytes), bytes.length, region.remote(), TransmitFlags.DELIVERY_COMPLETE, 0);
        operations.add(write);
        checks.add(() -> {
            byte[] written = new byte[bytes.length];
            region.memory().buffer().get(0, written);
            assertThat(!write.hasSucceeded() || Arrays.equals(written, bytes))
                    .as("the region holds the bytes of %s", write)
                    .isTrue();
        });
    }

    private void read(Node from, Node to, byte[] bytes) {
        Buffer buffer = anyBuffer(from, new byte[bytes.length]);
        Outcome read = from.read(to, buffer, bytes.length, to.expose(bytes).remote());
        operations.add(read);
        checks.add(() -> {
            if (read.hasSucceeded()) {
                read.delivered(bytes);
            }
        });
    }

    private void fetchAndAdd(Node from, Node to) {
        Counter counter = counters.computeIfAbsent(to, node -> new Counter());
        if (counter.region == null) {
            counter.region = to.expose(new byte[Long.BYTES]).remote();
        }
        long before = counter.value++;
        Outcome atomic = from.fetchAndAdd(to, 1, counter.region);
        operations.add(atomic);
        checks.add(() -> {
            if (atomic.hasSucceeded()) {
                assertThat(atomic.buffer.getLong(0)).isEqualTo(before);
            }
        });
    }

    private Buffer anyBuffer(Node node, byte[] bytes) {
        return random.nextInt(3) == 0 ? node.heapBuffer(bytes) : node.buffer(bytes);
    }
}
