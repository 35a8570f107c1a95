package org.fabric.itest.efa;

import static java.util.concurrent.TimeUnit.HOURS;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.fabric.api.Buffer;
import org.fabric.api.Capability;
import org.fabric.api.EndpointStack;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.api.Peer;
import org.fabric.itest.cuda.CudaSim;
import org.fabric.itest.cuda.DeviceSuitesIT;
import org.fabric.itest.faults.Script;
import org.fabric.itest.support.ChildJvm;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** efa with device memory, and without it where CUDA is broken. */
@Timeout(value = 2, unit = HOURS)
class DeviceMemoryOnEfaIT {
    @RegisterExtension
    final Network network = new Network();

    @ParameterizedTest(name = "{0}, shm {1}")
    @MethodSource("configurations")
    void conformance(Level level, boolean shm) throws Exception {
        network.set("FI_PROVIDER", "efa").level(level).shm(shm);
        network.set("EFA_SIM_REORDER", 1).set("FI_EFA_INTER_MIN_READ_MESSAGE_SIZE", 128 << 10);
        List<String> selectors = DeviceSuitesIT.selectors("!HugeIT", "!AllocationIT");
        if (level == Level.WRITE && !shm) {
            selectors.add("DeviceRdmaOnEmulator");
        }
        Network.runTests(DeviceSuitesIT.withDevices(network.on("a")), selectors.toArray(String[]::new));
    }

    @Test
    void brokenDriverTakesAwayDeviceMemoryAndNothingElse() throws Exception {
        Script script = () -> {
            FabricRegistry registry = FabricRegistry.load();
            List<Info> plain = registry.find(Hints.any());
            assertThat(plain).isNotEmpty().noneMatch(entry -> entry.caps().contains(Capability.HMEM));
            assertThat(Files.readString(Path.of("/proc/self/maps"))).doesNotContain("cuda-sim");

            Set<Capability> device = Set.of(Capability.HMEM);
            assertThat(registry.explain(Hints.builder().caps(device).build()).reasons())
                    .anyMatch(reason -> reason.contains("CUDA") && reason.contains("999"));
            assertThat(registry.find(Hints.builder().preferredCaps(device).build()))
                    .isEqualTo(plain);
            assertUsesShm(
                    registry,
                    Hints.builder().provider("efa").preferredCaps(device).build());
        };
        ChildJvm child = script.start(CudaSim.on(network.shm(true).on("a")).environment("CUDA_SIM_FAIL", "cuInit=999"));
        assertThat(child.awaitExit()).as(child::output).isZero();
    }

    /** A soak, or any {@code fabric.efa}, adds a device without RDMA, and peers that are reached through shm. */
    static List<Arguments> configurations() {
        List<Arguments> all = new ArrayList<>(List.of(Arguments.of(Level.WRITE, false)));
        if (Boolean.getBoolean("fabric.soak") || System.getProperty("fabric.efa") != null) {
            all.addAll(List.of(Arguments.of(Level.NONE, false), Arguments.of(Level.WRITE, true)));
        }
        return all;
    }

    private static void assertUsesShm(FabricRegistry registry, Hints hints) {
        try (EndpointStack stack = registry.openRdmEndpoint(hints, 8)) {
            Peer self = stack.peers().insert(stack.endpoint().address());
            Buffer message = stack.domain().buffers().wrap(new byte[8]);
            while (!stack.endpoint().injectTagged(self, 1, message, 0, 8)) {
                stack.queue().poll(completion -> {});
            }
            assertThat(stack.endpoint().statistics()).containsEntry("shm.sent.eager", 1L);
        }
    }
}
