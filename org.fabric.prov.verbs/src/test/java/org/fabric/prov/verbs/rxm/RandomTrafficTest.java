package org.fabric.prov.verbs.rxm;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Random;
import java.util.function.Predicate;
import org.fabric.api.Buffer;
import org.fabric.api.ErrorCode;
import org.fabric.api.Peer;
import org.fabric.prov.verbs.rxm.Workload.Exchange;
import org.fabric.prov.verbs.sim.SimHost;
import org.fabric.prov.verbs.sim.SimNetwork;
import org.fabric.prov.verbs.sim.SimOperation;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * A {@link Workload} under each kind of disturbance. The seed also picks the depths of the queues, the room for unexpected
 * messages, and whether the devices have memory windows. {@code -Dfabric.seeds=N} tries more seeds.
 */
class RandomTrafficTest {
    private static final int SEEDS = Integer.getInteger("fabric.seeds", Boolean.getBoolean("fabric.soak") ? 500 : 8);
    private static final int OPERATIONS = 80;

    private SimNetwork network;
    private SimHost low;
    private SimHost high;

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void everythingSucceedsWhateverTheOrderBetweenQueuePairs(boolean libfabric) {
        forEachSeed(libfabric, () -> {
            Workload workload = new Workload(network, low, high, false);

            workload.run(OPERATIONS, () -> {});

            assertOnlyFailures(workload, exchange -> false);
            assertThat(network.receiverNotReady).isZero();
            assertThat(low.count("lanes.lost") + high.count("lanes.lost")).isZero();
            assertThat(low.adapter.boundWindows() + high.adapter.boundWindows()).isZero();
        });
    }

    @Test
    void lostRdmaQueuePairsFailOnlyWritesThatMayHaveBeenMade() {
        forEachSeed(false, () -> {
            Workload workload = new Workload(network, low, high, false);

            workload.run(OPERATIONS, sometimes(15, () -> either().adapter.breakPair(false)));

            assertOnlyFailures(workload, RandomTrafficTest::isWriteInDoubt);
        });
    }

    @Test
    void badKeysAndClosedBuffersFailOnlyTheirOwnOperationsAndWritesInDoubt() {
        forEachSeed(false, () -> {
            Workload workload = new Workload(network, low, high, true);

            workload.run(OPERATIONS, sometimes(6, workload::closeABuffer));

            assertOnlyFailures(workload, exchange -> exchange.isSpoiled() || isWriteInDoubt(exchange));
        });
    }

    @Test
    void transfersGoInPacketsWhereQueuePairsRunOut() {
        forEachSeed(false, () -> {
            low.connectTo(high);
            either().adapter.maxPairs = 1;
            Workload workload = new Workload(network, low, high, false);

            workload.run(OPERATIONS, sometimes(15, () -> either().adapter.breakPair(false)));

            assertOnlyFailures(workload, RandomTrafficTest::isWriteInDoubt);
        });
    }

    @Test
    void transfersAreCopiedWhereLockedMemoryRunsOut() {
        forEachSeed(false, () -> {
            low.connectTo(high);
            low.adapter.limitLockedMemory(0);
            byte[] bytes = new byte[100_000];
            network.random.nextBytes(bytes);
            Buffer inbound = low.direct(new byte[bytes.length]);
            Buffer outbound = high.direct(new byte[bytes.length]);

            List.of(
                            low.receive(high, 1, inbound),
                            high.receive(low, 2, outbound),
                            high.send(low, 1, high.direct(bytes)),
                            low.send(high, 2, low.direct(bytes)))
                    .forEach(SimOperation::succeeds);

            assertThat(SimHost.content(inbound)).isEqualTo(bytes);
            assertThat(SimHost.content(outbound)).isEqualTo(bytes);
        });
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void lostConnectionEndsEveryOperationAndLosesNoMessageWhoseSendSucceeded(boolean libfabric) {
        forEachSeed(libfabric, () -> {
            high.connectTo(low);
            Workload workload = new Workload(network, low, high, false);
            int moment = network.random.nextInt(OPERATIONS);
            SimHost victim = either();

            workload.run(OPERATIONS, () -> {
                if (workload.exchanges.size() >= moment) {
                    victim.adapter.breakPair(true);
                }
            });

            assertThat(List.of(low.peer(high), high.peer(low))).allMatch(Peer::hasFailed);
        });
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void lostHostEndsEveryOperationAtBothEnds(boolean devicesGiveUp) {
        forEachSeed(false, () -> {
            low.connectTo(high);
            network.devicesGiveUp = devicesGiveUp;
            Workload workload = new Workload(network, low, high, false);
            int moment = network.random.nextInt(OPERATIONS / 2);

            workload.run(OPERATIONS, () -> high.adapter.unplugged |= workload.exchanges.size() >= moment);

            assertThat(low.peer(high).hasFailed()).isTrue();
        });
    }

    @Test
    void badKeysAndClosedBuffersWithLibfabricEndEveryOperationAndCorruptNothing() {
        forEachSeed(true, () -> {
            Workload workload = new Workload(network, low, high, true);

            workload.run(OPERATIONS, sometimes(20, workload::closeABuffer));

            assertThat(low.peer(high).hasFailed()).isEqualTo(high.peer(low).hasFailed());
        });
    }

    private void forEachSeed(boolean libfabric, Runnable test) {
        int first = Integer.getInteger("fabric.seed", 0);
        for (int seed = first; seed < first + SEEDS; seed++) {
            try (SimNetwork seeded = new SimNetwork(seed)) {
                network = seeded;
                network.hidesExtension = libfabric;
                low = addHost(libfabric);
                high = addHost(libfabric);
                if (libfabric) {
                    // Each of two disguised endpoints would wait for the other if the lower one called.
                    high.connectTo(low);
                }
                test.run();
            } catch (AssertionError | RuntimeException e) {
                throw new AssertionError("-Dfabric.seed=" + seed, e);
            }
        }
    }

    /** A libfabric peer cannot answer while its requests are held back, so it always has room for unexpected messages. */
    private SimHost addHost(boolean libfabric) {
        Random random = network.random;
        SimHost host = network.addHost(
                "FI_OFI_RXM_SAR_LIMIT",
                Workload.SEGMENTED_LIMIT,
                "FI_OFI_RXM_MSG_TX_SIZE",
                List.of(2, 8, 64).get(random.nextInt(3)),
                "FI_OFI_RXM_MSG_RX_SIZE",
                random.nextBoolean() ? 16 : 32,
                "FI_UNEXPECTED_LIMIT",
                libfabric || random.nextBoolean() ? 64 << 20 : 20_000);
        host.adapter.hasWindows = random.nextInt(4) != 0;
        return host;
    }

    private SimHost either() {
        return network.random.nextBoolean() ? low : high;
    }

    private Runnable sometimes(int oneIn, Runnable action) {
        return () -> {
            if (network.random.nextInt(oneIn) == 0) {
                action.run();
            }
        };
    }

    private void assertOnlyFailures(Workload workload, Predicate<Exchange> mayFail) {
        assertThat(workload.exchanges)
                .filteredOn(each -> each.operation != null && !each.operation.hasSucceeded())
                .allMatch(mayFail);
        assertThat(low.faults).isEmpty();
        assertThat(high.faults).isEmpty();
        assertThat(low.count("peers.failed") + high.count("peers.failed")).isZero();
    }

    private static boolean isWriteInDoubt(Exchange exchange) {
        return exchange.kind == Workload.Kind.WRITE && exchange.operation.error() == ErrorCode.IO_ERROR;
    }
}
