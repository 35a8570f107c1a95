package org.fabric.itest.shell;

import static java.nio.file.StandardCopyOption.COPY_ATTRIBUTES;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Instant;
import java.util.List;
import org.fabric.itest.shell.Terminal.Job;
import org.fabric.itest.shell.Terminal.Result;
import org.fabric.itest.support.Rig;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The script in a checkout of its own, whose Maven only copies the real distribution into place. */
class LauncherIT {
    private static final String JAR = "runbundles/target/fabric.jar";
    private static final String LAUNCH = "runbundles/src/dist/lib/launch.sh";

    @RegisterExtension
    final Terminal terminal = new Terminal();

    private Path checkout;

    @BeforeEach
    void makeCheckout() throws IOException {
        checkout = Files.createDirectory(terminal.directory.resolve("a checkout"));
        Files.createDirectories(checkout.resolve(JAR).resolveSibling("bundles"));
        Path script = Files.copy(Rig.root().resolve("fabric"), checkout.resolve("fabric"), COPY_ATTRIBUTES);
        Files.createDirectories(checkout.resolve(LAUNCH).getParent());
        Files.copy(Rig.root().resolve(LAUNCH), checkout.resolve(LAUNCH));
        terminal.launcher = List.of(Files.createSymbolicLink(terminal.directory.resolve("link"), script)
                .toString());
        terminal.environment.put("PATH", checkout + File.pathSeparator + System.getenv("PATH"));
        setMaven("echo noise; echo \"$@\" >>builds; echo half >%1$s; sleep 0.3; cp -p '%2$s' %1$s"
                .formatted(JAR, Rig.root().resolve(JAR)));
    }

    private void setMaven(String script) throws IOException {
        Path maven = Files.writeString(checkout.resolve("mvn"), "#!/bin/sh\n" + script + "\n");
        assertThat(maven.toFile().setExecutable(true)).isTrue();
    }

    private List<String> builds() throws IOException {
        return Files.readAllLines(checkout.resolve("builds"));
    }

    @Test
    void twoStartsShareOneQuietBuildAndAnEditCausesAnother() throws Exception {
        Rig.program("flock");
        Path sources = Files.createDirectories(checkout.resolve("org.fabric.api/src/main/java"));
        Path source = Files.createFile(sources.resolve("A.java"));
        for (Job job : List.of(terminal.start("echo one"), terminal.start("echo one"))) {
            assertThat(job.finish().clean()).isEqualTo("one\n");
        }
        assertThat(builds()).singleElement().asString().contains("-Dquick");

        Files.setLastModifiedTime(source, FileTime.from(Instant.now()));
        assertThat(terminal.run("echo $two;").clean()).isEqualTo("$two;\n");
        assertThat(builds()).hasSize(2);
    }

    @Test
    void failedBuildShowsItsLogAndLeavesNoDistribution() throws Exception {
        setMaven("echo half >" + JAR + "; echo cannot find symbol; exit 1");
        assertThat(terminal.run("fi_info"))
                .isEqualTo(new Result(1, "", "cannot find symbol\nfabric: the build failed\n"));
        assertThat(checkout.resolve(JAR)).doesNotExist();
    }

    @Test
    void javaHomeAndOptionsApply() throws Exception {
        terminal.addJavaOptions("-XX:+UseParallelGC -DFI_PROVIDER=chosen");
        assertThat(terminal.run("fi_info -g FI_PROVIDER").clean()).contains("\nFI_PROVIDER=chosen\n");

        terminal.environment.put("JAVA_HOME", "/nowhere");
        terminal.run("fi_info").assertOneLine(1, "/nowhere/bin/java");
    }

    @Test
    void deployFolderIsLoadedAtTheStartAndWhileRunning() throws Exception {
        Path deploy = Files.createDirectory(checkout.resolve("deploy"));
        new TestBundle("early").deployTo(deploy);
        Files.writeString(deploy.resolve("org.fabric.cfg"), "FI_PROVIDER=configured\n");
        assertThat(terminal.run("lb early").clean()).containsPattern("Active.*early");
        assertThat(terminal.run("fi_info -g FI_PROVIDER").clean()).contains("FI_PROVIDER=configured");

        Job gogo = terminal.start("");
        Terminal.await(() -> gogo.out().contains("g! "));
        Path late = new TestBundle("late").deployTo(deploy);
        Terminal.await(() -> ask(gogo, "lb late").matches("(?s).*Active.*late.*"));
        Files.delete(late);
        Terminal.await(() -> !ask(gogo, "lb late").contains("late"));
        gogo.finish().clean();
    }

    @Test
    void commandsWorkUnderGogosOwnConsole() throws Exception {
        terminal.launcher = List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                Terminal.QUICK_START,
                "-Dsun.misc.unsafe.memory.access=allow",
                "-Djava.io.tmpdir=" + terminal.directory,
                "-Dorg.fabric.distribution=false",
                "-jar",
                Rig.root().resolve(JAR).toString());
        Job gogo = terminal.start("");
        Terminal.await(() -> gogo.out().contains("g! "));
        // This console does not wait for the other bundles.
        Terminal.await(() -> ask(gogo, "fi_info -p shm").contains("provider: shm"));
        ask(gogo, "fi_pingpong -p shm --pair");
        assertThat(gogo.err()).contains("set FI_LAUNCHER");

        ask(gogo, "setproperty FI_LAUNCHER '" + checkout.resolve("fabric") + "'");
        assertThat(ask(gogo, "fi_pingpong -p shm --pair -c -S 8")).contains("=10");
    }

    /** Returns what Gogo prints up to its next prompt. */
    private static String ask(Job gogo, String line) throws Exception {
        int seen = gogo.out().length();
        gogo.type(line);
        Terminal.await(() -> gogo.out().substring(seen).endsWith("g! "));
        return gogo.out().substring(seen);
    }
}
