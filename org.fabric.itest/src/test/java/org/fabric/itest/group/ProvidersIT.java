package org.fabric.itest.group;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.fabric.itest.interop.Command;
import org.fabric.itest.interop.Workbench;
import org.fabric.itest.support.Rig;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Large and crowded jobs, and deaths, on each provider's own path. For efa that is the emulated device. */
class ProvidersIT {
    private static final boolean SOAK = Boolean.getBoolean("fabric.soak");

    @RegisterExtension
    final Workbench bench = new Workbench();

    @BeforeEach
    void keepToTheBench() {
        bench.set("FI_SHM_DIR", bench.file("shm")).set("EFA_SIM_DIR", bench.file("network"));
        bench.set("FI_TCP_ENABLE_SHM_TRANSFER", 0).set("FI_EFA_ENABLE_SHM_TRANSFER", 0);
    }

    /** At this size, a stale entry in libfabric's registration cache once gave Open MPI wrong data. */
    @ParameterizedTest
    @ValueSource(strings = {"shm", "tcp", "efa"})
    void checkedAllgatherWithBuffersThatComeAndGo(String provider) throws Exception {
        assertThat(bench.run(job(provider, SOAK ? 4 : 2).with(Ranks.fiColl("-t", "allgather", "-s", 9_437_184, "-c"))))
                .containsOnlyOnce("fabric-coll allgather 9437184 ");
    }

    @ParameterizedTest
    @ValueSource(strings = {"shm", "tcp", "efa"})
    void everyRankNamesTheProcessThatDied(String provider) throws Exception {
        assertThat(bench.run(Ranks.TELLING_STATUS.with(job(provider, 3), Ranks.java(Ranks.class, "die", 1))))
                .contains("rank 0 of 3: rank 1 has died", "rank 2 of 3: rank 1 has died", "status 9");
    }

    /** Rank 1 cannot attach to the memory that rank 0 offers, so all must keep to messages. */
    @Test
    void ranksThatCannotShareTheGroupsMemoryStillReduce() throws Exception {
        Command apart = Command.of("sh", "-c", "[ $RANK = 1 ] || exec unshare --pid --fork \"$@\"; exec \"$@\"", "sh");
        assertThat(bench.run(job("shm", 2).with(apart, Ranks.fiColl("-t", "allreduce", "-s", "1m", "-c"))))
                .containsOnlyOnce("fabric-coll allreduce 1048576 ");
    }

    /** With the larger blocks, every rank connects to every other. */
    @ParameterizedTest
    @CsvSource({"8, false", "8, true", "64, false", "64, true"})
    @Timeout(600)
    void allToAllOf192RanksOnTwoDevices(int blockLongs, boolean shm) throws Exception {
        assumeTrue(SOAK || (blockLongs == 8 && shm), "the others run under -Psoak");
        bench.set("EFA_SIM_DEVICES", 2).set("EFA_SIM_MAX_QP", 96).set("FI_EFA_ENABLE_SHM_TRANSFER", shm);
        int jvms = blockLongs == 8 ? 3 : 6;
        String output = bench.run(job("efa", jvms).with(Ranks.java(Ranks.class, "crowd", 192 / jvms, blockLongs)));
        assertThat(List.of(count(output, "right on efa_0-rdm"), count(output, "right on efa_1-rdm")))
                .as(output)
                .containsOnly(96);
        assertThat(output).doesNotContain("efa-sim:");
    }

    @Test
    @Timeout(600)
    void tooFewQueuePairsEndEveryRankWithTheLimit() throws Exception {
        int ranks = SOAK ? 192 : 24;
        bench.set("EFA_SIM_DEVICES", 2).set("EFA_SIM_MAX_QP", ranks / 3);
        String output = bench.run(job("efa", 2).with(Ranks.java(Ranks.class, "crowd", ranks / 2, 1)));
        assertThat(count(output, "rank \\d+ cannot join: .*a queue pair.*a limit of " + ranks / 3 + ",.*"))
                .as(output)
                .isEqualTo(ranks);
    }

    @ParameterizedTest
    @ValueSource(strings = {"barrier", "broadcast", "reduce", "reducescatter", "gather", "scatter", "alltoall"})
    void everyTestOfFiCollChecksOut(String test) throws Exception {
        assumeTrue(SOAK || test.equals("reducescatter") || test.equals("alltoall"), "the others run under -Psoak");
        assertThat(bench.run(job("shm", 3).with(Ranks.fiColl("-t", test, "-s", 5000, "-c", "--arrays"))))
                .containsOnlyOnce("fabric-coll " + test + " 5000 ");
    }

    private static int count(String output, String outcome) {
        return Pattern.compile("(?m)^(\\d+) x " + outcome + "$")
                .matcher(output)
                .results()
                .mapToInt(match -> Integer.parseInt(match.group(1)))
                .sum();
    }

    private Command job(String provider, int processes) throws Exception {
        bench.set("FI_PROVIDER", provider);
        if (!provider.equals("efa")) {
            return Ranks.byVariables(processes);
        }
        Stream.of("make", "flock").forEach(Rig::program);
        Workbench.requireHeader("infiniband/efadv.h", "libibverbs-dev");
        return Command.of(Rig.root().resolve("org.fabric.itest/rigs/efa-sim/on"), "a", Ranks.byVariables(processes));
    }
}
