package org.fabric.itest.efa;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Our {@code fi_pingpong} against the C one on libfabric 2.6, with every byte checked at both ends. */
@Timeout(120)
class CPingpongIT {
    @RegisterExtension
    final Network network = new Network();

    @BeforeEach
    void requireLibfabric() throws Exception {
        network.requireLibfabric();
    }

    @ParameterizedTest
    @CsvSource({
        "c:a,    java:b, msg,    WRITE",
        "c:a,    java:b, tagged, NONE",
        "java:a, c:b,    msg,    NONE",
        "java:a, c:b,    tagged, WRITE",
    })
    void reliableMessagesOfAllSizes(String server, String client, String mode, Level level) throws Exception {
        network.level(level);
        assertThat(sizes(server, client, "-e", "rdm", "-m", mode))
                .hasSize(46)
                .startsWith("0")
                .endsWith("6m");
    }

    @ParameterizedTest
    @CsvSource({"c:a, java:a, READ", "java:a, c:a, UNSOLICITED"})
    void reorderedOnOneHost(String server, String client, Level level) throws Exception {
        network.level(level).set("EFA_SIM_REORDER", 1);
        assertThat(sizes(server, client, "-e", "rdm", "-I", "3"))
                .hasSize(46)
                .startsWith("0")
                .endsWith("6m");
    }

    @ParameterizedTest
    @CsvSource({"c:a, java:b", "java:a, c:b"})
    void datagramsOfAllSizes(String server, String client) throws Exception {
        assertThat(sizes(server, client, "-e", "dgram"))
                .hasSize(27)
                .startsWith("0")
                .endsWith("8k");
    }

    /** Either tool skips what it cannot send and still succeeds, so the sizes are the result. */
    private List<String> sizes(String server, String client, String... options) throws Exception {
        Stream<String> command = Stream.of(Network.rig("pingpong"), server, client, "-c", "-S", "all");
        String output = network.run(Stream.concat(command, Stream.of(options)).toArray(String[]::new));
        assertThat(column(output, "server")).as(output).isEqualTo(column(output, "client"));
        return column(output, "client");
    }

    private static List<String> column(String output, String role) {
        return output.lines()
                .filter(line -> line.matches(role + " \\d.*"))
                .map(line -> line.split(" ", -1)[1])
                .toList();
    }
}
