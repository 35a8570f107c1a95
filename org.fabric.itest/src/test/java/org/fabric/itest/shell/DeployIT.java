package org.fabric.itest.shell;

import static java.nio.charset.StandardCharsets.UTF_16;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.fabric.itest.shell.Terminal.Job;
import org.fabric.itest.shell.Terminal.Result;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The {@code deploy/} folder, and {@code fabric serve}. */
class DeployIT {
    private static final int ENDED_BY_SIGTERM = 143;
    private static final String NEEDS_PROVIDER = """
            <reference name="provider" interface="org.fabric.api.FabricProvider" target="(org.fabric.provider=%s)"/>""";

    @RegisterExtension
    final Terminal terminal = new Terminal();

    private Path deploy;

    @BeforeEach
    void makeFolder() throws IOException {
        deploy = Files.createDirectory(terminal.directory.resolve("deploy"));
        terminal.addJavaOptions("-Dorg.fabric.deploy=" + deploy);
        terminal.environment.put("FI_PROVIDER", "shm");
    }

    @Test
    void serveStartsApplicationsLastAndStopsThemFirst() throws Exception {
        terminal.environment.put("FI_PROVIDER", "none");
        Files.writeString(deploy.resolve("org.fabric.cfg"), "FI_PROVIDER=shm\n");
        new TestBundle("loose").component(Applications.Echo.class, "").deployTo(deploy);
        new TestBundle("bound")
                .component(Applications.Echo.class, NEEDS_PROVIDER.formatted("shm"))
                .deployTo(deploy);
        Job server = serve();
        assertThat(server.out().lines()).hasSize(2).allMatch(line -> line.startsWith("Echo is at fi_shm://"));

        Result result = terminate(server);
        assertThat(result.out().lines().skip(2)).containsExactly("Echo stops with 7 bytes", "Echo stops with 7 bytes");
        result.assertOneLine(ENDED_BY_SIGTERM, "serving " + deploy);
        assertThat(temporaryFiles()).isEmpty();
    }

    @Test
    void onlyItsOwnCommandStartsAnApplication() throws Exception {
        new TestBundle("echo").component(Applications.Echo.class, """
                <property name="osgi.command.scope" value="acme"/>
                <property name="osgi.command.function" value="greet"/>
                <service><provide interface="java.lang.Object"/></service>""").deployTo(deploy);
        assertThat(terminal.run("fi_info -l --json").clean()).startsWith("[").doesNotContain("Echo");
        Result misspelt = terminal.run("getinf");
        misspelt.assertOneLine(127, "did you mean getinfo?");
        assertThat(misspelt.out()).isEmpty();
        assertThat(terminal.run("greet you").clean()).containsSubsequence("Echo is at", "Hello, you", "Echo stops");
    }

    @Test
    void everyFileWithoutEffectIsNamedWithItsCauseAndTheRestRuns() throws Exception {
        Job server = serve();
        new TestBundle("unresolved").header("Import-Package", "com.missing").deployTo(deploy);
        new TestBundle("throwing").activator(Applications.Failing.class).deployTo(deploy);
        new TestBundle("broken").component(Applications.Broken.class, "").deployTo(deploy);
        new TestBundle("waiting")
                .component(Applications.Echo.class, NEEDS_PROVIDER.formatted("smh"))
                .deployTo(deploy);
        Files.write(deploy.resolve("truncated.jar"), Arrays.copyOf(Files.readAllBytes(shmBundle()), 3000));
        Files.writeString(deploy.resolve("org.fabric.cfg.txt"), "FI_PROVIDER=tcp\n");
        Files.writeString(deploy.resolve("fabric.cfg"), "FI_PROVIDER=tcp\n");
        Files.writeString(deploy.resolve("org.fabric.cfg"), "FI_PROVIDERS=tcp\n");
        awaitWarning(server, "unresolved.jar: not started: .*com.missing");
        awaitWarning(server, "throwing.jar: not started: .*no licence");
        awaitWarning(server, "broken.jar: the component broken failed to activate: .*no database");
        awaitWarning(server, "waiting.jar: the component waiting waits for .*fabric.provider=smh");
        awaitWarning(server, "truncated.jar: not read as a jar");
        awaitWarning(server, "org.fabric.cfg.txt: ignored");
        awaitWarning(server, "/fabric.cfg: settings are read only from org.fabric.cfg");
        awaitWarning(server, "FI_PROVIDERS is set, but has no effect here; the nearest known name is FI_PROVIDER");

        Path mended = new TestBundle("unresolved")
                .component(Applications.Echo.class, "")
                .deployTo(deploy);
        Terminal.await(() -> server.out().contains("Echo is at"));
        Files.delete(mended);
        Terminal.await(() -> server.out().contains("Echo stops"));
        assertThat(terminate(server).err()).containsOnlyOnce("throwing.jar").containsOnlyOnce("FI_PROVIDERS");
    }

    @Test
    void bundleThatNeverReturnsDoesNotHangTheLauncher() throws Exception {
        terminal.environment.put("FI_DEPLOY_TIMEOUT_MS", "1500");
        new TestBundle("stuck").activator(Applications.Failing.class).deployTo(deploy);
        Result result = terminal.gogo("fi_info -l");
        assertThat(result.out()).contains("shm:");
        assertThat(result.err()).contains("stuck.jar: not started after FI_DEPLOY_TIMEOUT_MS=1500");
        assertThat(result.status()).isEqualTo(1);
    }

    @Test
    void laterReleaseOfAProviderReplacesTheDistributionsOwn() throws Exception {
        try (FileSystem jar = FileSystems.newFileSystem(Files.copy(shmBundle(), deploy.resolve("shm-9.jar")))) {
            Path manifest = jar.getPath("META-INF/MANIFEST.MF");
            Files.writeString(
                    manifest, Files.readString(manifest).replaceFirst("Bundle-Version: .*", "Bundle-Version: 9.0.0"));
        }
        Result result = terminal.run("getinfo");
        result.assertOneLine(0, "version 9.0.0 of org.fabric.prov.shm is used");
        assertThat(result.out()).containsPattern("\n1 +shm").doesNotContain("hidden");
    }

    @Test
    void nothingIsServedWithSettingsThatCannotBeRead() throws Exception {
        Files.writeString(deploy.resolve("org.fabric.cfg"), "FI_PROVIDER=tcp\r\n", UTF_16);
        new TestBundle("echo").component(Applications.Echo.class, "").deployTo(deploy);
        Result result = terminal.run("serve");
        assertThat(result.status()).isEqualTo(22);
        assertThat(result.err()).contains("save it as UTF-8");
        assertThat(result.out()).isEmpty();
    }

    @Test
    void nextRunDeletesTheFilesOfAKilledOneAndNotThoseOfALiveOne() throws Exception {
        Job server = serve();
        List<String> files = temporaryFiles();
        terminal.run("fi_strerror 1").clean();
        assertThat(temporaryFiles()).isNotEmpty().isEqualTo(files);

        server.process().destroyForcibly().waitFor();
        terminal.run("fi_strerror 1").clean();
        assertThat(temporaryFiles()).isEmpty();
    }

    private List<String> temporaryFiles() {
        return Stream.of(terminal.directory.toFile().list())
                .filter(name -> !name.matches("deploy|shm|(out|err)\\d+"))
                .sorted()
                .toList();
    }

    /** Starts it with its input at an end, as a service manager does. */
    private Job serve() throws Exception {
        Job server = terminal.start("serve");
        server.process().getOutputStream().close();
        server.awaitError("serving");
        return server;
    }

    private static Result terminate(Job server) throws Exception {
        assertThat(server.process().isAlive()).isTrue();
        server.process().destroy();
        return server.finish();
    }

    private static void awaitWarning(Job server, String pattern) throws Exception {
        Terminal.await(() -> server.err().lines().anyMatch(line -> line.matches("WARN .*" + pattern + ".*")));
    }

    private static Path shmBundle() {
        return Distribution.TARGET.resolve("bundles/org.fabric.prov.shm.jar");
    }
}
