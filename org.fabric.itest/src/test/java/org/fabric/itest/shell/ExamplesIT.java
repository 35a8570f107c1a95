package org.fabric.itest.shell;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.fabric.examples.component.Greeter;
import org.fabric.examples.plain.Connecting;
import org.fabric.examples.plain.Hello;
import org.fabric.examples.plain.Polling;
import org.fabric.examples.provider.LoopProvider;
import org.fabric.itest.shell.Terminal.Job;
import org.fabric.itest.shell.Terminal.Result;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The examples, run as their comments say. */
class ExamplesIT {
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
        terminal.addJavaOptions("-Dfelix.fileinstall.dir=" + deploy);
        Job gogo = terminal.start("");
        gogo.type("fi_info -l");
        Terminal.await(() -> gogo.out().contains("shm:"));
        assertThat(gogo.out()).doesNotContain("loop");

        drop(LoopProvider.class, deploy);
        Terminal.await(() -> {
            gogo.type("fi_info -l");
            return gogo.out().contains("loop:");
        });

        drop(Greeter.class, deploy);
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

    private void drop(Class<?> inBundle, Path deploy) throws IOException {
        Path jar = Path.of(
                inBundle.getProtectionDomain().getCodeSource().getLocation().getPath());
        Path copy = Files.copy(jar, terminal.directory.resolve(jar.getFileName()));
        Files.move(copy, deploy.resolve(jar.getFileName()), StandardCopyOption.ATOMIC_MOVE);
    }
}
