package org.fabric.itest.nio;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.net.InetSocketAddress;
import java.net.URISyntaxException;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.stream.Stream;
import org.fabric.itest.support.ChildJvm;
import org.fabric.itest.support.Children;
import org.fabric.itest.support.Rig;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Programs that know only the JDK, in JVMs of their own, with the flag. */
@Timeout(180)
class AgentIT {
    @RegisterExtension
    final Children children = new Children();

    @TempDir
    Path folder;

    private Hosts hosts;
    private ChildJvm server;
    private ChildJvm client;
    private String address;

    @AfterEach
    void removeHosts() {
        if (hosts != null) {
            hosts.close();
        }
    }

    @Test
    void worksThroughTheEnvironmentAndShowsNothingOfItself() throws Exception {
        String options = Agent.reportingTo(report()) + " --enable-native-access=ALL-UNNAMED";
        ChildJvm program = bare().withoutOptions(".*(native-access|unsafe).*")
                .environment("JAVA_TOOL_OPTIONS", options)
                .property("slf4j.provider", "the.applications.Own")
                .start();
        assertThat(program.ask("http")).isEqualTo("8388608");
        assertThat(List.of(
                        "org.slf4j.Logger",
                        "jnr.ffi.Pointer",
                        "com.kenai.jffi.Type",
                        "org.objectweb.asm.Type",
                        "org.fabric.api.Buffer",
                        "sun.nio.ch.DefaultSelectorProvider"))
                .allSatisfy(name -> assertThat(program.ask("sees " + name)).isEqualTo("false"));
        exit(program);
        assertThat(program.output().lines()).singleElement().asString().startsWith("Picked up JAVA_TOOL_OPTIONS");
        assertThat(Agent.total(report(), "fabric.received")).isGreaterThan(4 << 20);
    }

    @ParameterizedTest
    @CsvSource({"FI_PROVIDER, tcp, FI_PROVIDER", "FI_NIO_TCP_ALLOWANCE, much, much", "FI_SHM_DIR, /proc, mode 700"})
    void fabricThatCannotStartCostsOneLine(String setting, String value, String cause) throws Exception {
        ChildJvm program = flagged().property(setting, value).start();
        assertThat(program.ask("http")).isEqualTo("8388608");
        exit(program);
        assertThat(program.output().lines()).singleElement().asString().contains("Sockets stay on TCP", cause);
        assertThat(Agent.total(report(), "tcp.received")).isGreaterThan(8 << 20);
    }

    /** efa lets the fabric start, so only the listener finds the directory unusable. */
    @Test
    void listenerThatCannotBeFoundCostsOneLine() throws Exception {
        hosts = new Hosts(folder);
        ChildJvm program =
                hosts.place(0, flagged()).property("FI_SHM_DIR", "/proc").start();
        program.ask("listen 127.0.0.1");
        program.ask("listen 127.0.0.1");
        exit(program);
        assertThat(program.output().lines())
                .singleElement()
                .asString()
                .contains("Sockets stay on TCP", "cannot find the listener", "mode 700", "FI_SHM_DIR");
    }

    @ParameterizedTest
    @ValueSource(strings = {"shm", "efa"})
    void bytesOutliveACloseAndAnExitAndAKillIsNoticed(String path) throws Exception {
        startServer(path);

        connect(path, 1);
        client.send("send-and-close 5000000");
        assertThat(server.ask("receive")).isEqualTo("5000000 end");
        client.expect("sent");

        open(path, 1);
        client.send("send-and-exit 900000");
        assertThat(client.awaitExit()).isZero();
        assertThat(server.ask("receive")).isEqualTo("900000 end");
        assertThat(Agent.total(report(), "fabric.sent")).isEqualTo(5_900_000);

        connect(path, 1);
        server.send("receive");
        client.kill();
        assertThat(server.receive()).matches("0 (end|Connection reset)");

        connect(path, 1);
        server.send("send 1000000000");
        assertThat(client.ask("receive 1")).doesNotContain(" ");
        client.kill();
        assertThat(server.receive()).matches("Connection reset by peer|Broken pipe");
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1})
    void efaHostStaysOnTcpWithAnOrdinaryPeer(int ourHost) throws Exception {
        hosts = new Hosts(folder);
        server = hosts.place(0, ourHost == 0 ? flagged() : bare()).start();
        client = hosts.place(1, ourHost == 1 ? flagged() : bare()).start();
        address = Hosts.address(0) + " " + server.ask("listen " + Hosts.address(0));
        client.send("connect 1 " + address);
        server.ask("accept 1");
        client.receive();
        client.send("send-and-close 1000000");
        assertThat(server.ask("receive")).isEqualTo("1000000 end");
        client.expect("sent");
        exit(server);
        assertThat(report()).content().contains("path=tcp", "=1000000", "reason=");
    }

    @Test
    void halfCloseTakesNothingFromAnExitedPeersKernel() throws Exception {
        startServer("shm");
        connect("shm", 1);
        client.ask("connect 1 " + address);
        client.pause();
        server.ask("accept 1");
        server.ask("burst 1000000");
        client.resume();
        server.ask("await shm");
        server.ask("wait");
        exit(server);
        client.ask("half-close");
        assertThat(client.ask("receive")).isEqualTo("1000000 end");
    }

    @Test
    void tenThousandIdleConnectionsCostLittle() throws Exception {
        int count = 10_000;
        startServer("shm");
        connect("shm", 1);
        long[] before = cost();
        open("shm", count);
        server.send("touch");
        client.ask("touch");
        server.receive();

        long[] last;
        long[] now = cost();
        do {
            last = now;
            Thread.sleep(2500);
            now = cost();
        } while (now[2] != last[2]);
        System.out.println(count + " idle connections hold " + (now[1] - before[1]) + " KiB");
        assertThat(now[0] - before[0]).as("descriptors").isLessThan(count + 10);
        assertThat((now[1] - before[1]) / count).as("KiB for each connection").isLessThanOrEqualTo(12);
    }

    @Test
    void virtualThreadsFreeTheirCarriers() throws Exception {
        assumeTrue(Runtime.version().feature() >= 21, "it needs virtual threads");
        startServer("shm");
        connect("shm", 200);
        server.send("virtual");
        assertThat(client.ask("virtual")).isEqualTo("200");
        server.expect("200");
    }

    @Test
    @Timeout(600)
    void transfersOverSoftRoce() throws Exception {
        Agent.requireProfile();
        Rig.program("qemu-system-x86_64");
        Process guest = new ProcessBuilder(
                        Rig.root().resolve("org.fabric.itest/rigs/roce/roce-vm").toString(),
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        Agent.reportingTo(report()),
                        "-XX:TieredStopAtLevel=1",
                        "-XX:+UseSerialGC",
                        "-DFI_PROVIDER=verbs",
                        "-DFI_JMX=off",
                        "-DFI_WAIT_SPIN_US=0",
                        "-cp",
                        Agent.bareClassPath(),
                        InGuest.class.getName())
                .directory(folder.toFile())
                .redirectErrorStream(true)
                .start();
        try {
            assertThat(guest.getInputStream().readAllBytes()).asString().contains("3000000 end");
        } finally {
            guest.destroy();
        }
        assertThat(report()).content().contains("path=verbs");
        assertThat(Agent.total(report(), "fabric.received")).isEqualTo(3_000_000);
    }

    /** Sends to itself at the guest's address. The fabric may start more slowly there than a connection waits for it. */
    static final class InGuest {
        public static void main(String[] arguments) throws Exception {
            ServerSocketChannel listener = ServerSocketChannel.open().bind(new InetSocketAddress("198.51.100.1", 0));
            for (int attempt = 0; attempt < 20; attempt++) {
                try (SocketChannel client = SocketChannel.open(listener.getLocalAddress());
                        SocketChannel server = listener.accept()) {
                    for (int i = 0; i < 100 && !client.toString().endsWith("verbs"); i++) {
                        Thread.sleep(100);
                    }
                    if (client.toString().endsWith("verbs")) {
                        new Thread(new FutureTask<>(() -> Program.send(client, 3_000_000) + client.shutdownOutput()))
                                .start();
                        System.out.println(Program.receive(server, Long.MAX_VALUE));
                        return;
                    }
                }
            }
        }
    }

    private void startServer(String path) throws Exception {
        hosts = path.equals("efa") ? new Hosts(folder) : null;
        server = start(0);
        String host = hosts == null ? "127.0.0.1" : Hosts.address(0);
        address = host + " " + server.ask("listen " + host);
    }

    /** Starts a client, and returns once it has so many connections on the path. */
    private void connect(String path, int count) throws Exception {
        client = start(1);
        open(path, count);
    }

    private void open(String path, int count) throws Exception {
        client.send("connect " + count + " " + address);
        server.send("accept " + count);
        for (ChildJvm end : List.of(client, server)) {
            end.receive(Duration.ofMinutes(2));
            end.ask("await " + path);
        }
    }

    private long[] cost() throws InterruptedException {
        return Stream.of(server.ask("cost").split(" "))
                .mapToLong(Long::parseLong)
                .toArray();
    }

    private ChildJvm start(int host) throws Exception {
        return (hosts == null ? flagged() : hosts.place(host, flagged())).start();
    }

    private static void exit(ChildJvm program) throws InterruptedException {
        program.send("send-and-exit 0");
        assertThat(program.awaitExit()).isZero();
    }

    private ChildJvm.Builder flagged() throws URISyntaxException {
        return bare().options(Agent.reportingTo(report()));
    }

    private ChildJvm.Builder bare() throws URISyntaxException {
        return children.running(Program.class)
                .classPath(Agent.bareClassPath())
                .property("FI_SHM_DIR", folder.resolve("shm"));
    }

    private Path report() {
        return folder.resolve("report");
    }
}
