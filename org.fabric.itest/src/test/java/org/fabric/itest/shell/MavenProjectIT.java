package org.fabric.itest.shell;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.fabric.itest.shell.Terminal.Job;
import org.fabric.itest.shell.Terminal.Result;
import org.fabric.itest.support.Rig;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The artifacts as another Maven project meets them. Nothing is written to the user's repository, or downloaded. */
class MavenProjectIT {
    private static final Path OURS = Distribution.REPOSITORY.resolve("org/fabric");
    private static final String HELLO = "org/fabric/examples/plain/Hello.java";

    @RegisterExtension
    final Terminal terminal = new Terminal();

    @ParameterizedTest
    @ValueSource(strings = {"README.md", "docs/deploying.md"})
    @Timeout(180)
    void aProjectOutsideTheCheckoutRunsTheReadmesProgram(String page) throws Exception {
        writeProject(page);
        terminal.environment.put("MAVEN_OPTS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC");
        terminal.launcher = List.of(System.getProperty("fabric.maven.home") + "/bin/mvn");
        Result build = terminal.run("-B -q -o -Daether.offline.protocols=file -s settings.xml compiler:compile"
                + " dependency:copy-dependencies -DincludeScope=runtime");
        assertThat(build.status()).as(build.out()).isZero();
        assertThat(terminal.directory.resolve("target/dependency").toFile().list())
                .noneMatch(jar -> jar.matches(".*(osgi|bnd|junit|jspecify|slf4j-simple).*"));

        terminal.environment.put("FI_TCP_IFACE", "lo");
        terminal.launcher = List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                Terminal.QUICK_START,
                "-cp",
                "target/classes:target/dependency/*",
                HELLO.replace(".java", "").replace('/', '.'));
        Job receiver = terminal.start("");
        Terminal.await(() -> !receiver.process().isAlive() || receiver.out().endsWith("\n"));
        assertThat(terminal.run(receiver.out().strip()).status()).isZero();
        assertThat(receiver.finish().out()).endsWith("\nHello\n");
    }

    @Test
    void theBomHasEveryBundle() throws IOException {
        assertThat(matches("<artifactId>(.*)<(?=(?s:.*)</dependencyManagement>)", artifact("org.fabric.bom", ".pom")))
                .containsExactlyInAnyOrderElementsOf(
                        Stream.concat(Stream.of("org.fabric.bom"), bundles()).toList());
        assertThat(matches("<bundle>mvn:org.fabric/(.*?)/", artifact("org.fabric.karaf", "-features.xml")))
                .containsExactlyInAnyOrderElementsOf(bundles().toList());
    }

    @Test
    void everyBundleOfOurOwnCodeHasSourcesAndJavadoc() throws IOException {
        assumeTrue(Boolean.getBoolean("fabric.documented"), "this build has left them out");
        for (String bundle : bundles().filter(name -> !name.endsWith(".jnr")).toList()) {
            String folder = bundle.replace('.', '/');
            assertThat(entries(artifact(bundle, "-sources.jar"))).anyMatch(name -> name.matches(folder + "/.*\\.java"));
            assertThat(entries(artifact(bundle, "-javadoc.jar"))).anyMatch(name -> name.matches(folder + "/.*\\.html"));
        }
    }

    private void writeProject(String page) throws IOException {
        String snippet =
                matches("(?s)```xml\n(.*?)```", Rig.root().resolve(page)).get(0);
        String dependencies =
                snippet.startsWith("<dependency>") ? "<dependencies>" + snippet + "</dependencies>" : snippet;
        Files.writeString(
                terminal.directory.resolve("pom.xml"),
                resource("pom.xml").replace("<!-- dependencies -->", dependencies));
        Files.writeString(
                terminal.directory.resolve("settings.xml"),
                resource("settings.xml")
                        .replace(
                                "@LOCAL@",
                                terminal.directory.resolve("repository").toString())
                        .replace(
                                "@OTHERS@",
                                Path.of(System.getProperty("fabric.maven.repository"))
                                        .toUri()
                                        .toString()));
        Path source = terminal.directory.resolve("src/main/java/" + HELLO);
        Files.createDirectories(source.getParent());
        Files.copy(Rig.root().resolve("examples/plain/src/main/java/" + HELLO), source);
        Files.createSymbolicLink(
                Files.createDirectories(terminal.directory.resolve("repository/org"))
                        .resolve("fabric"),
                OURS);
    }

    private static String resource(String name) throws IOException {
        return Files.readString(Rig.root().resolve("org.fabric.itest/src/test/outside/" + name));
    }

    private static Stream<String> bundles() {
        return Stream.of(Distribution.TARGET.resolve("bundles").toFile().list())
                .filter(name -> name.startsWith("org.fabric."))
                .map(name -> name.replace(".jar", ""));
    }

    private static Path artifact(String id, String suffix) {
        return OURS.resolve(Path.of(id, Distribution.VERSION, id + "-" + Distribution.VERSION + suffix));
    }

    private static List<String> entries(Path file) throws IOException {
        try (JarFile jar = new JarFile(file.toFile())) {
            return jar.stream().map(JarEntry::getName).toList();
        }
    }

    private static List<String> matches(String regex, Path file) {
        return Pattern.compile(regex)
                .matcher(Terminal.read(file))
                .results()
                .map(result -> result.group(1))
                .toList();
    }
}
