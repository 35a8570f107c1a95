package org.fabric.itest.tcp;

import static org.assertj.core.api.Assertions.assertThat;

import org.fabric.itest.faults.Soak;
import org.fabric.itest.interop.Command;
import org.fabric.itest.interop.Pingpong;
import org.fabric.itest.interop.Workbench;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Our {@code fi_pingpong} against the C one on libfabric 2.6, with every byte checked at both ends. */
@Timeout(120)
class CPingpongIT {
    private static final Command OPTIONS = Command.of("-p", "tcp", "-c", "-S", "all", "-I", Soak.count(2, 50));

    @RegisterExtension
    final Workbench bench = new Workbench();

    @ParameterizedTest
    @CsvSource({
        "true, msg, msg",
        "false, msg, msg",
        "true, rdm, msg",
        "false, rdm, msg",
        "true, rdm, tagged",
        "false, rdm, tagged"
    })
    void allSizes(boolean weServe, String type, String mode) throws Exception {
        Command ours = Pingpong.ours(Command.of());
        Command theirs = Pingpong.theirs(Command.onLibfabric());
        assertThat(Pingpong.isolated(bench)
                        .sizes(weServe ? ours : theirs, weServe ? theirs : ours, OPTIONS.with("-e", type, "-m", mode)))
                .hasSize(46)
                .startsWith("0")
                .endsWith("6m");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void rendezvousBothWays(boolean weServe) throws Exception {
        Command ours = Pingpong.ours(Command.of("env", "FI_LOG_LEVEL=debug"));
        Command theirs = Pingpong.theirs(Command.onLibfabric().with("FI_TCP_MAX_SAVED_SIZE=65536"));
        assertThat(Pingpong.isolated(bench)
                        .run(
                                weServe ? ours : theirs,
                                weServe ? theirs : ours,
                                OPTIONS.with("-e", "rdm", "-m", "tagged")))
                .contains("server 6m", "client 6m")
                .containsPattern("tcp.received.rendezvous=[1-9]")
                .containsPattern("tcp.sent.rendezvous=[1-9]");
    }
}
