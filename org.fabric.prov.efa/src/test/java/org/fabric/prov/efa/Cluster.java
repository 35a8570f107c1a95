package org.fabric.prov.efa;

import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.BooleanSupplier;
import org.fabric.api.Settings;
import org.fabric.util.verbs.Gid;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * The nodes of one test, on a {@link PacketWire} and all in the test's thread. After the test it closes them, and
 * checks that every operation has ended and that nothing is left on a device.
 */
final class Cluster implements AfterEachCallback {
    static final Duration PEER_TIMEOUT = Duration.ofSeconds(1);

    private static final long BUSY_STEP_NANOS = 10_000;
    private static final long IDLE_STEP_NANOS = 2_000_000;
    private static final Duration PATIENCE = Duration.ofSeconds(30);

    PacketWire wire = new PacketWire(1);

    /** Whether the devices of new nodes have RDMA. */
    boolean rdma = true;

    /** The settings of new nodes. */
    final Map<String, String> settings = new HashMap<>(Map.of(
            "FI_EFA_PEER_TIMEOUT_MS", String.valueOf(PEER_TIMEOUT.toMillis()),
            "FI_EFA_INTER_MIN_READ_MESSAGE_SIZE", "1m",
            "FI_UNEXPECTED_LIMIT", "8m",
            "FI_LINGER_MS", "1000"));

    private final List<Node> nodes = new ArrayList<>();

    /** Starts a wire that reorders and turns a tenth of the packets away, for nodes with the shallowest queues. */
    void beRough(long seed) {
        wire = new PacketWire(seed);
        wire.jitterNanos = 200_000;
        wire.notReadyRate = 0.1;
        settings.put("FI_EFA_TX_PACKETS", "32");
        settings.put("FI_EFA_RX_PACKETS", "16");
    }

    /** Opens an endpoint on a new host. */
    Node open() {
        return open(wire.newHost());
    }

    Node open(Gid host) {
        Node node = new Node(wire, FakeAdapter.describe(host, rdma), Settings.overriding(settings));
        nodes.add(node);
        return node;
    }

    /** Lets a little time pass, and every node poll that is not paused. */
    void step() {
        boolean worked = false;
        for (Node node : nodes) {
            worked |= node.poll();
        }
        wire.advance(worked || wire.hasEventWithin(IDLE_STEP_NANOS) ? BUSY_STEP_NANOS : IDLE_STEP_NANOS);
    }

    void runUntil(String what, BooleanSupplier condition) {
        Duration deadline = wire.elapsed().plus(PATIENCE);
        while (!condition.getAsBoolean()) {
            if (wire.elapsed().compareTo(deadline) > 0) {
                throw new AssertionError("still waiting for " + what + " after " + PATIENCE + " on the wire's clock");
            }
            step();
        }
    }

    void runFor(Duration time) {
        Duration end = wire.elapsed().plus(time);
        runUntil("the time to pass", () -> wire.elapsed().compareTo(end) >= 0);
    }

    /** Waits for an operation to end, and returns it. */
    Outcome await(Outcome operation) {
        runUntil(operation.toString(), operation::hasEnded);
        return operation;
    }

    /** Sends a message, and waits until both ends have done with it. The two then know each other. */
    void exchange(Node sender, Node receiver) {
        byte[] bytes = bytes(8);
        Outcome receive = receiver.receive(Long.MAX_VALUE, 8);
        await(sender.send(receiver, Long.MAX_VALUE, bytes)).succeeded();
        await(receive).delivered(bytes);
    }

    /** Closes a node as an application would, while the others go on. */
    void close(Node node) {
        nodes.remove(node);
        node.close(this::step);
    }

    byte[] bytes(int length) {
        byte[] bytes = new byte[length];
        new SplittableRandom(wire.random.nextLong()).nextBytes(bytes);
        return bytes;
    }

    @Override
    public void afterEach(ExtensionContext context) {
        // After a failure the nodes may be in any state, and closing them would only hide the cause.
        if (context.getExecutionException().isEmpty()) {
            List.copyOf(nodes).forEach(this::close);
        }
    }
}
