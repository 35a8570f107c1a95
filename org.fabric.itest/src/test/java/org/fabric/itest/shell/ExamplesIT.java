package org.fabric.itest.shell;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.fabric.examples.plain.Connecting;
import org.fabric.examples.plain.Hello;
import org.fabric.examples.plain.Polling;
import org.fabric.examples.plain.Rpc;
import org.fabric.itest.interop.Command;
import org.fabric.itest.shell.Terminal.Job;
import org.fabric.itest.shell.Terminal.Result;
import org.fabric.itest.support.Rig;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The examples, run as their comments say. */
class ExamplesIT {
    private static final String PLUG_IN = "PATH=$PATH:/usr/sbin:/sbin && ip link add near type veth peer name far"
            + " && ip address add 198.51.100.1/24 dev near && ip link set far up && ip link set near up"
            + " && until ip link show near | grep -q 'state UP'; do sleep 0.05; done";

    @RegisterExtension
    final Terminal terminal = new Terminal();

    @Test
    void helloCrossesAndTheProviderIsLogged() throws Exception {
        Result server = pair(Hello.class, "shm");
        assertThat(server.out()).endsWith("\nHello\n");
        assertThat(server.err()).contains("Chose shm ", "efa");
    }

    @Test
    void aFallToTcpIsAWarning() throws Exception {
        assertThat(pair(Hello.class, "efa,tcp").err()).containsPattern("WARN .* Chose tcp .* last resort");
    }

    @Test
    void tcpIsNoFallWhereNothingBetterIsMissing() throws Exception {
        assertThat(pair(Hello.class, "tcp").err()).contains("Chose tcp").doesNotContain("] WARN ");
    }

    /** On loopback alone shm would win, so the host has a network interface, in a namespace of its own. */
    @ParameterizedTest
    @CsvSource({"'shm,tcp', false", "'shm,efa,tcp', true"})
    void tcpBeatsShmByItsReachAndIsAFallOnlyIfADeviceIsMissing(String providers, boolean warns) throws Exception {
        useClassPath(Hello.class, providers);
        terminal.environment.remove("FI_TCP_IFACE");
        terminal.launcher = Command.isolated()
                .with("sh", "-c", PLUG_IN + " && exec \"$@\"", "sh")
                .with(terminal.launcher.toArray())
                .words();
        Job server = terminal.start("");
        server.awaitError("Chose ");
        assertThat(server.err()).contains("Chose tcp", "198.51.100.1");
        assertThat(server.err().contains("last resort")).as(server.err()).isEqualTo(warns);
    }

    @Test
    void aServerAnswersOneClientAfterAnother() throws Exception {
        useClassPath(Rpc.class, "shm,tcp");
        int port;
        try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            port = free.getLocalPort();
        }
        terminal.start("127.0.0.1:" + port).awaitError("Chose tcp");
        for (String name : List.of("world", "again")) {
            assertThat(terminal.run("localhost:" + port + " " + name).out()).isEqualTo("Hello, " + name + "\n");
        }
    }

    @Test
    void pollingAddsUpWhatWasSent() throws Exception {
        assertThat(pair(Polling.class, "shm").out()).endsWith("\n499500\n");
    }

    @Test
    void aConnectionIsMadeAndEnds() throws Exception {
        assertThat(pair(Connecting.class, "tcp").out()).contains("\nConnected\npeer gone: ");
    }

    @Test
    void bundlesThatAreDroppedIntoARunningShellWork() throws Exception {
        Path deploy = Files.createDirectory(terminal.directory.resolve("deploy"));
        terminal.addJavaOptions("-Dorg.fabric.deploy=" + deploy);
        Job gogo = terminal.start("");
        gogo.type("fi_info -l");
        Terminal.await(() -> gogo.out().contains("shm:"));
        assertThat(gogo.out()).doesNotContain("loop");

        drop("provider", deploy);
        Terminal.await(() -> {
            gogo.type("fi_info -l");
            return gogo.out().contains("loop:");
        });

        drop("component", deploy);
        Pattern greeting = Pattern.compile("Greeter is at (\\S+)\n");
        Terminal.await(() -> greeting.matcher(gogo.out()).find());
        Matcher address = greeting.matcher(gogo.out());
        assertThat(address.find()).isTrue();
        useClassPath(Hello.class, "shm");
        assertThat(terminal.run(address.group(1)).status()).isZero();
        Terminal.await(() -> gogo.out().contains("Greeter got Hello"));
        gogo.finish().clean();
    }

    private Result pair(Class<?> main, String provider) throws Exception {
        useClassPath(main, provider);
        Job server = terminal.start("");
        Terminal.await(() -> server.out().contains("\n") || !server.process().isAlive());
        Result client = terminal.run(server.out().strip());
        assertThat(client.status()).as(client.err()).isZero();
        return server.finish();
    }

    private void useClassPath(Class<?> main, String provider) {
        terminal.environment.put("FI_PROVIDER", provider);
        terminal.environment.put("FI_TCP_IFACE", "lo");
        terminal.launcher = List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                Terminal.QUICK_START,
                "-cp",
                System.getProperty("java.class.path"),
                main.getName());
    }

    private void drop(String example, Path deploy) throws IOException {
        Path jar = Rig.root()
                .resolve("examples/%s/target/org.fabric.examples.%1$s-%s.jar".formatted(example, Distribution.VERSION));
        Path copy = Files.copy(jar, terminal.directory.resolve(jar.getFileName()));
        Files.move(copy, deploy.resolve(jar.getFileName()), StandardCopyOption.ATOMIC_MOVE);
    }
}
