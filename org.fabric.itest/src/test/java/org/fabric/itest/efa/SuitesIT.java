package org.fabric.itest.efa;

import static java.util.concurrent.TimeUnit.HOURS;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.fabric.itest.faults.Soak;
import org.fabric.itest.support.ChildJvm;
import org.fabric.itest.support.Scale;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * The suites that name no provider, on efa alone. The emulated device is slow, so outside a soak they run at a reduced
 * {@link Scale}, and each configuration samples other cases. Each of their tests has its own time limit too.
 */
@Timeout(value = 4, unit = HOURS)
class SuitesIT {
    private static final boolean SOAK = Boolean.getBoolean("fabric.soak");
    private static final String QUICK_START = "-XX:TieredStopAtLevel=1 -XX:CompileThresholdScaling=4";

    @RegisterExtension
    final Network network = new Network();

    @ParameterizedTest(name = "{0}")
    @MethodSource("oneForEachPath")
    void conformance(Configuration configuration) throws Exception {
        Network.runTests(host(configuration), "conformance.*IT", "!HugeIT", "!AllocationIT");
    }

    /** The part of the suite that depends on the device, for each pair of a level and an order. */
    @ParameterizedTest(name = "{0}", allowZeroInvocations = true)
    @MethodSource("remainingPairs")
    void transfers(Configuration configuration) throws Exception {
        Network.runTests(
                host(configuration),
                "MessageIT",
                "TruncationIT",
                "ScatterGatherIT",
                "RmaIT",
                "ProtectionIT",
                "CompletionLevelIT",
                "OrderingIT",
                "WorkloadIT");
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("withAndWithoutRdma")
    void allocation(Configuration configuration) throws Exception {
        Network.runTests(host(configuration), "AllocationIT");
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("fastest")
    void hugeLengths(Configuration configuration) throws Exception {
        // Without RDMA, 2 GiB are a quarter of a million packets, and need the longer waits of a small scale.
        Network.runTests(host(configuration).property("fabric.scale", 0.01), "HugeIT");
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("oneForEachPath")
    void faults(Configuration configuration) throws Exception {
        // The emulated device stops with its process, which a real one would outlast.
        network.set("EFA_SIM_TIMEOUT_MS", 600_000);
        // ScaleIT opens more endpoints than a real device has room for.
        network.set("EFA_SIM_MAX_QP", 2048).shallowQueues();
        // A first contact costs a real device no descriptor, but the emulated one a socket. A receiver that is short of
        // them is left with the device.
        String starving = configuration.shm ? "!ShortageIT#receiver*" : "!ShortageIT";
        List<String> selectors = new ArrayList<>(List.of("faults.*IT", "!Shm*", starving));
        if (!SOAK) {
            // It takes 2,048 of the emulator's threads.
            selectors.add("!ScaleIT#oneEndpoint*");
            selectors.add("!ServiceSoakIT");
        }
        if (!SOAK && configuration.shm) {
            // These would only repeat their run on shm itself.
            selectors.addAll(List.of("!FloodIT", "!FullQueueIT", "!PauseIT", "!DroppedBufferIT", "!RegionCloseIT"));
        }
        Network.runTests(host(configuration), selectors.toArray(String[]::new));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("oneForEachPath")
    void calls(Configuration configuration) throws Exception {
        Network.runTests(host(configuration), "CallIT", "ServiceIT");
    }

    private ChildJvm.Builder host(Configuration configuration) throws IOException {
        configuration.apply(network);
        ChildJvm.Builder host = network.on("a").property("fabric.seed", Soak.SEED + configuration.number());
        return SOAK
                ? host
                : host.options(QUICK_START.split(" "))
                        .property("fabric.jvm.options", QUICK_START)
                        .property("fabric.scale", System.getProperty("fabric.scale", "0.1"));
    }

    static List<Configuration> remainingPairs() {
        List<Configuration> pairs = choose(each -> !each.shm);
        pairs.removeAll(oneForEachPath());
        return pairs;
    }

    static List<Configuration> withAndWithoutRdma() {
        return choose(each -> !each.shm && !each.reordered && each.level.ordinal() % 2 == 0);
    }

    static List<Configuration> fastest() {
        return choose(each -> !each.shm && !each.reordered && each.level == Level.WRITE);
    }

    static List<Configuration> oneForEachPath() {
        return choose(each -> each.level == Level.WRITE && each.reordered != each.shm);
    }

    /** The property {@code fabric.efa} chooses by words, such as {@code read,device}; a soak takes all. */
    private static List<Configuration> choose(Predicate<Configuration> usual) {
        String wanted = System.getProperty("fabric.efa", "");
        List<Configuration> chosen = new ArrayList<>();
        for (Level level : Level.values()) {
            for (int flags = 0; flags < 4; flags++) {
                chosen.add(new Configuration(level, flags % 2 == 1, flags / 2 == 1));
            }
        }
        if (!wanted.isEmpty()) {
            chosen.removeIf(each -> !each.words().containsAll(List.of(wanted.split(",", -1))));
        } else if (!SOAK) {
            chosen.removeIf(usual.negate());
        }
        assertThat(chosen)
                .as("configurations with the words of fabric.efa=%s", wanted)
                .isNotEmpty();
        return chosen;
    }

    record Configuration(Level level, boolean reordered, boolean shm) {
        /** Half have the shallowest queues and a small largest RDMA, chosen so that these are covered pairwise too. */
        boolean cramped() {
            return reordered != level.has(Level.WRITE);
        }

        void apply(Network network) {
            network.set("FI_PROVIDER", "efa").level(level).shm(shm);
            if (reordered) {
                network.set("EFA_SIM_REORDER", Soak.SEED);
            }
            if (cramped()) {
                network.shallowQueues().set("EFA_SIM_MAX_RDMA", 100_000);
            }
            if (!SOAK) {
                // Among the lengths of a reduced scale.
                network.set("FI_EFA_INTER_MIN_READ_MESSAGE_SIZE", 128 << 10);
            }
        }

        int number() {
            return 4 * level.ordinal() + (reordered ? 2 : 0) + (shm ? 1 : 0);
        }

        List<String> words() {
            return List.of(
                    level.toString(),
                    reordered ? "reordered" : "ordered",
                    shm ? "shm" : "device",
                    cramped() ? "cramped" : "roomy");
        }

        @Override
        public String toString() {
            return String.join(",", words());
        }
    }
}
