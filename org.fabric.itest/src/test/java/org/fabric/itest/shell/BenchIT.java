package org.fabric.itest.shell;

import static org.assertj.core.api.Assertions.assertThat;

import org.fabric.itest.shell.Terminal.Job;
import org.fabric.itest.shell.Terminal.Result;
import org.fabric.itest.support.Rig;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Standard error is not checked: a busy machine rightly gets a warning. */
class BenchIT {
    @RegisterExtension
    final Terminal terminal = new Terminal();

    @BeforeEach
    void requireTwoCpus() {
        Rig.require(Runtime.getRuntime().availableProcessors() >= 2, "two CPUs");
    }

    @Test
    void latencyIsOneLine() throws Exception {
        Result result = terminal.run("fi_bench -p shm -t lat -s 8 -d 0.05 --warmup 0.1");
        assertThat(result.out()).matches("fabric-shm lat 8 [1-9]\\d*\\.\\d\\d ns\n");
        assertThat(result.status()).isZero();
    }

    @Test
    void severalProbedRatesOfGatheredSendsOverTcp() throws Exception {
        terminal.environment.put("FI_TCP_IFACE", "lo");
        Result result = terminal.run("fi_bench -p tcp -t bw -s 8 -d 0.05 --warmup 0.1 --more -n 3 --probe");
        assertThat(result.out()).matches("(fabric-tcp bw 8 \\d+\\.\\d\\d MB/s [1-9]\\d* [1-9]\\d*\n){3}");
    }

    @Test
    void bandwidthOfLargeMessagesInTheLibrarysBuffers() throws Exception {
        Result result = terminal.run("fi_bench -p shm -t bw -s 64k -d 0.05 --warmup 0.1 --alloc");
        assertThat(result.out()).matches("fabric-shm bw 65536 \\d+\\.\\d\\d MB/s\n");
        assertThat(result.status()).isZero();
    }

    @Test
    void killedFollowerIsReported() throws Exception {
        terminal.environment.put("FI_LOG_LEVEL", "debug");
        Job leader = terminal.start("fi_bench -p shm -t lat -s 8 --warmup 100");
        leader.awaitError("spell 1:");
        leader.process().children().forEach(ProcessHandle::destroyForcibly);
        Result result = leader.finish();
        assertThat(result.status()).isEqualTo(104);
        assertThat(result.err()).containsPattern("(?m)^fi_bench: .*peer gone");
        assertThat(result.out()).isEmpty();
    }
}
