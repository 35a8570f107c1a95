package org.fabric.shell.bench;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.stream.Stream;
import org.fabric.api.Capability;
import org.fabric.api.Ordering;
import org.fabric.api.Threading;
import org.fabric.shell.FakeRegistry;
import org.fabric.shell.Outcome;
import org.fabric.shell.libc.Affinity;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BenchToolTest {
    private final FakeRegistry registry = new FakeRegistry();

    private Outcome run(String line) {
        int cpu = Affinity.allowed().get(0);
        return Outcome.of(new BenchTool(registry, List::of), "-c " + cpu + "," + cpu + " " + line);
    }

    @Test
    void asksForWhatTheCBenchmarkDoes() {
        assertThat(run("-p shm -t lat -s 4k").status()).isEqualTo(61);
        assertThat(registry.hints.caps()).containsExactly(Capability.TAGGED);
        assertThat(registry.hints.orderings()).containsExactly(Ordering.SEND_AFTER_SEND);
        assertThat(registry.hints.threading()).isEqualTo(Threading.DOMAIN);
        assertThat(registry.hints.maxMessageSize()).isEqualTo(4096);
    }

    @Test
    void figuresAndSlotsAreThoseOfTheCBenchmark() {
        assertThat(Workload.LATENCY.figure(8, 300)).isEqualTo(150);
        assertThat(Workload.BANDWIDTH.figure(1000, 64_000)).isEqualTo(1000);
        assertThat(Stream.of(0L, 1L, 63L, 64L, (1L << 40) + 2).map(Flow::offset))
                .containsExactly(4032, 3968, 0, 4032, 3904);
    }

    @Test
    void pinningLastsOnlyForTheWork() {
        List<Integer> before = Affinity.allowed();
        int cpu = before.get(before.size() - 1);
        assertThat(Affinity.pinned(cpu, Affinity::allowed)).containsExactly(cpu);
        assertThat(Affinity.allowed()).isEqualTo(before);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '#', textBlock = """
            -t rate      # lat, bw
            -s 7         # from 8
            -d 0         # -d='0'
            -d NaN       # -d='NaN'
            -n 0         # -n='0'
            --probe      # needs -t
            -t lat -c 0,0 --probe # two different CPUs
            -D ze        # -D='ze'
            -c 0         # two CPUs
            -c x,y       # -c='x'
            -c 8191,8191 # cannot run on CPU 8191
            """)
    void badInputGetsOneLine(String line, String cause) {
        Outcome outcome = run(line);
        assertThat(outcome.status()).isEqualTo(22);
        assertThat(outcome.err()).startsWith("fi_bench: ").contains(cause).hasLineCount(1);
    }
}
