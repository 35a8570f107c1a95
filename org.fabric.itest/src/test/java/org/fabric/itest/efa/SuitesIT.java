package org.fabric.itest.efa;

import static java.util.concurrent.TimeUnit.HOURS;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.fabric.itest.faults.Soak;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The suites that name no provider, on efa alone. Each of their tests has its own time limit too. */
@Timeout(value = 2, unit = HOURS)
class SuitesIT {
    @RegisterExtension
    final Network network = new Network();

    @ParameterizedTest(name = "{0}")
    @MethodSource("pairwise")
    void conformance(Configuration configuration) throws Exception {
        configuration.apply(network);
        Suite.run(network.on("a"), "conformance", ".*IT");
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("oneForEachPath")
    void faults(Configuration configuration) throws Exception {
        configuration.apply(network);
        // The emulated device stops with its process, which a real one would outlast.
        network.set("EFA_SIM_TIMEOUT_MS", 600_000);
        // ScaleIT opens more endpoints than a real device has room for.
        network.set("EFA_SIM_MAX_QP", 2048).shallowQueues();
        // ShortageIT's limits would starve the emulator, whose sockets and threads are in the same process.
        Suite.run(network.on("a"), "faults", "(?!Shm|Shortage).*IT");
    }

    static List<Configuration> pairwise() {
        return choose(each -> each.shm == (each.reordered == (each.level.ordinal() % 2 == 1)));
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
        } else if (!Boolean.getBoolean("fabric.soak")) {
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
                network.shallowQueues().set("EFA_SIM_MAX_RDMA", 1 << 20);
            }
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
