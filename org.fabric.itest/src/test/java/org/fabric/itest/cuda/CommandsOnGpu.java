package org.fabric.itest.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.itest.cuda.Commands.assertAllSizes;
import static org.fabric.itest.cuda.Commands.fabric;

import org.fabric.shell.libc.Affinity;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The distribution's commands with {@code -D cuda}, between processes. */
class CommandsOnGpu {
    @RegisterExtension
    final Commands commands = new Commands();

    @ParameterizedTest
    @ValueSource(strings = {"-p shm -m tagged", "-p tcp -e rdm"})
    void checkedPingpong(String options) throws Exception {
        assertAllSizes(commands.run(fabric("fi_pingpong -D cuda -c --pair " + options)));
    }

    @Test
    void checkedCollectiveBetweenProcesses() throws Exception {
        String collective = "fi_coll -D cuda -c -t allgather -s 300k -d 0.01 --warmup 0.01";
        assertThat(commands.run(fabric("fi_run -n 2 --").with(fabric(collective))))
                .containsOnlyOnce("fabric-coll allgather 307200 ");
    }

    @Test
    void benchChecksItsPayloadAndPrintsItsLine() throws Exception {
        String cpus = Affinity.allowed().get(0) + ","
                + Affinity.allowed().get(Affinity.allowed().size() - 1);
        assertThat(commands.run(fabric("fi_bench -D cuda -p shm -t bw -s 64k -d 0.01 --warmup 0.01 -c " + cpus)))
                .containsPattern("(?m)^fabric-shm bw 65536 [0-9.]+ MB/s$");
    }
}
