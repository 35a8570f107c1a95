package org.fabric.itest.efa;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.fabric.itest.interop.Command;
import org.fabric.itest.interop.Pingpong;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Our {@code fi_pingpong} against the C one on libfabric 2.6, with every byte checked at both ends. */
@Timeout(120)
class CPingpongIT {
    @RegisterExtension
    final Network network = new Network();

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

    private List<String> sizes(String server, String client, Object... options) throws Exception {
        Command all = Command.of("-p", "efa", "-c", "-S", "all").with(options);
        return Pingpong.isolated(network).sizes(end(server), end(client), all);
    }

    /** Reads "java:HOST" or "c:HOST". */
    private static Command end(String name) {
        String host = name.substring(name.indexOf(':') + 1);
        return name.startsWith("c:") ? Pingpong.theirs(Network.theirs(host)) : Pingpong.ours(Network.ours(host));
    }
}
