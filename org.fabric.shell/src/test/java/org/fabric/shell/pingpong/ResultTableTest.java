package org.fabric.shell.pingpong;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The expected tables and size columns are output of the C {@code fi_pingpong}. */
class ResultTableTest {
    @Test
    void rowsAreThoseOfTheCTool() {
        var out = new ByteArrayOutputStream();
        ResultTable table = new ResultTable(new PrintStream(out, true, UTF_8));
        table.add(64, 0, 1000);
        table.add(0, 10, 147_000);
        table.add(64, 1500, 951_000);
        table.add(1536, 10, 13_000);
        table.add(65_536, 10, 202_000);
        table.add(6_291_456, 10, 14_300_000);
        assertThat(out.toString(UTF_8)).isEqualTo("""
                bytes   #sent   #ack     total       time     MB/sec    usec/xfer   Mxfers/sec
                0       10      =10      0           0.00s      0.00       7.35       0.14
                64      1k      =1k      187k        0.00s    201.89       0.32       3.15
                1.5k    10      =10      30k         0.00s   2363.08       0.65       1.54
                64k     10      =10      1.2m        0.00s   6488.71      10.10       0.10
                6m      10      =10      120m        0.01s   8799.24     715.00       0.00
                """);
    }

    @Test
    void allSizesAreThoseOfTheCTool() {
        assertThat(Sizes.parse("ALL").upTo(Long.MAX_VALUE).stream()
                        .map(ResultTable::size)
                        .collect(joining(" ")))
                .isEqualTo("0 1 2 3 4 6 8 12 16 24 32 48 64 96 128 192 256 384 512 768 1k 1.5k 2k 3k 4k 6k 8k 12k 16k"
                        + " 24k 32k 48k 64k 96k 128k 192k 256k 384k 512k 768k 1m 1.5m 2m 3m 4m 6m");
    }

    @Test
    void defaultSizesStopAtTheLimit() {
        assertThat(Sizes.parse(null).upTo(65_536)).containsExactly(64, 256, 1024, 4096, 65_536);
    }

    @Test
    void abbreviationsRoundDown() {
        assertThat(Stream.of(1023L, 1920L, 3840L, 11_000L, 1L << 30, 1L << 42).map(ResultTable::size))
                .containsExactly("1023", "1.8k", "3.7k", "10k", "1g", "4096g");
        assertThat(Stream.of(999, 1999, 2_500_000, Integer.MAX_VALUE).map(ResultTable::count))
                .containsExactly("999", "1k", "2m", "2b");
    }
}
