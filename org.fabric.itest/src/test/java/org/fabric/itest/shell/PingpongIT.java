package org.fabric.itest.shell;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.util.List;
import org.fabric.itest.shell.Terminal.Job;
import org.fabric.itest.shell.Terminal.Result;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class PingpongIT {
    private static final List<String> DEFAULT_SIZES = List.of("64", "256", "1k", "4k", "64k", "1m");
    private static final String ENDLESS = "-v -S 64 -I 2000000000";

    @RegisterExtension
    final Terminal terminal = new Terminal();

    private Job server;
    private Job client;

    @Test
    void pairExchangesCheckedMessages() throws Exception {
        assertThat(sizes(terminal.run("fi_pingpong -p shm --pair -c").clean())).isEqualTo(DEFAULT_SIZES);
    }

    @Test
    void taggedMessagesOfAllSizes() throws Exception {
        assertThat(sizes(terminal.run("fi_pingpong -p shm --pair -c -m tagged -S all")
                        .clean()))
                .hasSize(46)
                .startsWith("0", "1")
                .endsWith("4m", "6m");
    }

    @Test
    void connectedEndpointsCarryAllSizes() throws Exception {
        assertThat(sizes(terminal.run("fi_pingpong -p tcp -d lo -e msg --pair -c -S all")
                        .clean()))
                .hasSize(46);
    }

    @Test
    void clientThatNeverConnectsIsReported() throws Exception {
        startBoth("tcp -d lo", "-e msg --timeout 3", "-e rdm -s 127.0.0.1 --timeout 60");
        assertThat(server.finish().err()).contains("a connection request").hasLineCount(1);
        assertThat(client.finish().status()).isNotZero();
    }

    @ParameterizedTest
    @ValueSource(strings = {"-c", "-c --warmup"})
    void separateServerAndClient(String options) throws Exception {
        startBoth("shm", options + " -e rdm", options);
        assertThat(sizes(client.finish().clean())).isEqualTo(DEFAULT_SIZES);
        assertThat(sizes(server.finish().clean())).isEqualTo(DEFAULT_SIZES);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '#', textBlock = """
            -S 64 -c              # -S 64       # data check failed
            -S 64                 # -S 32       # a message of 32 bytes, not 64
            -S 64 -I 11           # -S 64 -I 10 # went on without sending a message
            -S 64 --warmup        # -S 64       # did not warm up
            -m tagged --timeout 3 # -m msg      # fi_pingpong:
            """)
    void mismatchedSidesBothFail(String serverOptions, String clientOptions, String cause) throws Exception {
        startBoth("shm", serverOptions, clientOptions);
        for (Result result : List.of(server.finish(), client.finish())) {
            assertThat(result.status()).isNotZero();
            assertThat(result.err()).startsWith("fi_pingpong: ").hasLineCount(1);
        }
        assertThat(server.err()).contains(cause);
    }

    @Test
    void killedPeerIsReported() throws Exception {
        Job parent = terminal.start("fi_pingpong -p shm --pair " + ENDLESS);
        parent.awaitError("met the client");
        parent.process().children().forEach(ProcessHandle::destroyForcibly);
        Result result = parent.finish();
        assertThat(result.status()).isEqualTo(104);
        assertThat(result.err()).contains("peer gone").doesNotContain("\tat ");
    }

    @Test
    void childDoesNotOutliveAKilledParent() throws Exception {
        Job parent = terminal.start("fi_pingpong -p shm --pair " + ENDLESS);
        parent.awaitError("met the client");
        assertThat(parent.err()).contains("listening on 127.0.0.1 ");
        ProcessHandle child = parent.process().children().findFirst().orElseThrow();
        try {
            parent.process().destroyForcibly();
            Terminal.await(() -> !isRunning(child));
        } finally {
            child.destroyForcibly();
        }
    }

    @Test
    void missingEndpointTypeGivesTheReasons() throws Exception {
        Result result = terminal.run("fi_pingpong -p shm --pair -e msg");
        assertThat(result.status()).isEqualTo(61);
        assertThat(result.err()).contains("wanted FI_EP_MSG, offered FI_EP_RDM");
    }

    @Test
    void portInUseAndAbsentServerAreNamed() throws Exception {
        int port;
        try (ServerSocket taken = onFreePort()) {
            port = taken.getLocalPort();
            terminal.run("fi_pingpong -p shm -s 127.0.0.1 -B " + port).assertOneLine(98, "port " + port);
        }
        terminal.run("fi_pingpong -p shm 127.0.0.1 -P " + port).assertOneLine(111, "port " + port);
    }

    private void startBoth(String provider, String serverOptions, String clientOptions) throws Exception {
        int port;
        try (ServerSocket free = onFreePort()) {
            port = free.getLocalPort();
        }
        server = terminal.start("fi_pingpong -p " + provider + " -s 127.0.0.1 -B " + port + " " + serverOptions);
        // Connecting to find out would use up the server's one connection.
        String listening = "(?s).*0100007F:%04X 0+:0000 0A.*".formatted(port);
        Terminal.await(() -> !server.process().isAlive() || socketTables().matches(listening));
        client = terminal.start("fi_pingpong -p " + provider + " -P " + port + " " + clientOptions + " 127.0.0.1");
    }

    private static String socketTables() {
        Path ipv6 = Path.of("/proc/net/tcp6");
        return Terminal.read(Path.of("/proc/net/tcp")) + (ipv6.toFile().exists() ? Terminal.read(ipv6) : "");
    }

    private static ServerSocket onFreePort() throws Exception {
        return new ServerSocket(0, 1, InetAddress.getByName("127.0.0.1"));
    }

    /** An orphan may stay a zombie for good in a container. */
    private static boolean isRunning(ProcessHandle process) {
        try {
            return !Terminal.read(Path.of("/proc/" + process.pid() + "/stat")).contains(") Z ");
        } catch (UncheckedIOException gone) {
            return false;
        }
    }

    /** Checks the table's form, and returns its first column. */
    private static List<String> sizes(String table) {
        assertThat(table).startsWith("bytes   #sent   #ack");
        List<String> rows = table.lines().skip(1).toList();
        assertThat(rows).allMatch(row -> row.matches("\\S+ +10 +=10 +\\S+ +[\\d.]+s( +[\\d.]+){3}"));
        return rows.stream().map(row -> row.substring(0, row.indexOf(' '))).toList();
    }
}
