package org.fabric.itest.interop;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.List;
import org.fabric.itest.support.Rig;

/**
 * Runs {@code fi_pingpong} at both ends, each of which may be ours or the C one.
 *
 * @param network the wrapper of both ends together
 * @param host where the client finds the server
 */
public record Pingpong(Workbench bench, Command network, String host) {
    /** Puts both ends on a loopback of their own. */
    public static Pingpong isolated(Workbench bench) throws IOException, InterruptedException {
        return new Pingpong(bench, Command.isolated(), "127.0.0.1");
    }

    public static Command ours(Command wrapper) {
        return wrapper.with(Rig.root().resolve("fabric"), "fi_pingpong");
    }

    /** The wrapper must choose the library, as {@link Command#onLibfabric} does. */
    public static Command theirs(Command wrapper) {
        return wrapper.with(Rig.program("fi_pingpong"));
    }

    /** Returns what both printed, with "server " or "client " before each line of their standard output. */
    public String run(Command server, Command client, Command options) throws IOException, InterruptedException {
        return bench.run(network.with(Command.rig("pair"), server, options, "--", client, options, host));
    }

    /** Returns the sizes that both ends report. Either tool skips what it cannot send and still succeeds. */
    public List<String> sizes(Command server, Command client, Command options)
            throws IOException, InterruptedException {
        String output = run(server, client, options);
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
