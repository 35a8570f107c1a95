package org.fabric.itest.shell;

import static java.nio.file.StandardOpenOption.APPEND;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.fabric.itest.faults.Footprint;
import org.fabric.itest.shell.Terminal.Job;
import org.fabric.itest.support.Rig;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The bundles in other people's frameworks, set up as docs/deploying.md says. Each is started once. */
@Timeout(180)
class ContainersIT {
    private static final Path CONTAINERS = Rig.root().resolve("org.fabric.itest/target/containers");
    private static final String KARAF = System.getProperty("fabric.karaf.version");

    @RegisterExtension
    final Terminal terminal = new Terminal();

    private Job container;

    @BeforeEach
    void nameThePeer() throws Exception {
        Path home = Distribution.unpack(terminal.directory.resolve("peer"));
        terminal.environment.put("FI_LAUNCHER", home.resolve("bin/fabric").toString());
        terminal.environment.put("FI_TCP_IFACE", "lo");
    }

    @Test
    void felix() throws Exception {
        Path folder = Files.createDirectory(terminal.directory.resolve("bundle"));
        for (Path bundle : bundles()) {
            Files.copy(bundle, folder.resolve(bundle.getFileName()));
        }
        startJava("-Dfelix.auto.deploy.action=install,start", "-jar", download("org.apache.felix.main"));
        checkGogo();
    }

    @Test
    void equinox() throws Exception {
        String bundles =
                bundles().stream().map(bundle -> bundle.toUri() + "@start").collect(Collectors.joining(","));
        startJava(
                "-Dosgi.bundles=" + bundles,
                "-Dgosh.args=",
                "-Declipse.ignoreApp=true",
                "-Dosgi.noShutdown=true",
                "-jar",
                download("org.eclipse.osgi"),
                "-configuration",
                terminal.directory.resolve("configuration").toString());
        checkGogo();
    }

    @Test
    void karaf() throws Exception {
        assumeTrue(Runtime.version().feature() < 24, "Karaf " + KARAF + " needs the Security Manager");
        Path home = Distribution.unpack(Path.of(download("apache-karaf")), terminal.directory.resolve("karaf"));
        isolateKaraf(home);
        terminal.launcher = List.of(home.resolve("bin/karaf").toString());
        container = terminal.start("");
        Terminal.await(() -> !container.process().isAlive() || container.out().contains("karaf@root"));

        // The prompt may come before Karaf's own commands, and it forgets a feature that is installed while it boots.
        Terminal.await(() -> ask("service:list BootFinished").contains("Provided by"));
        String addFeatures =
                "feature:repo-add mvn:org.fabric/org.fabric.karaf/" + Distribution.VERSION + "/xml/features";
        Terminal.await(() -> !ask(addFeatures).contains("Command not found"));
        assertThat(ask("feature:install fabric")).doesNotContain("Error");
        assertThat(listeningSockets()).isEmpty();
        checkCommands();
        checkSockets();
        assertThat(ask("help fi_stat")).contains("Usage: fi_stat", "--json");
        assertThat(ask("fabric:fi_info --help")).contains("Usage: fi_info");

        ask("config:property-set -p org.fabric FI_SHM_RANKING 1000");
        Terminal.await(() -> ask("fi_info -l").matches("(?s).*shm:.*efa:.*"));
        assertThat(ask("feature:uninstall fabric")).doesNotContain("Error");
        assertThat(ask("bundle:list -s")).doesNotContain("org.fabric");
    }

    /** Connects two channels of the service to each other, in the console's own language. */
    private void checkSockets() throws Exception {
        ask("sockets = ($.context service ($.context serviceReference java.nio.channels.spi.SelectorProvider))");
        ask("listener = (($sockets openServerSocketChannel) bind (new java.net.InetSocketAddress '127.0.0.1' 0))");
        ask("client = ($sockets openSocketChannel); $client connect ($listener getLocalAddress)");
        ask("server = ($listener accept); $listener close");
        Terminal.await(() -> ask("$client toString").contains("over shm"));
        ask("(($client socket) getOutputStream) write 42; ((($server socket) getInputStream) read)");
        assertThat(ask("($sockets connections) toString")).contains("fabric.received=1");
    }

    private void checkGogo() throws Exception {
        Terminal.await(() -> !container.process().isAlive() || container.out().contains("g! "));
        // This console does not wait for the other bundles.
        Terminal.await(() -> ask("fi_info -l").matches("(?s).*efa:.*verbs:.*shm:.*tcp:.*"));
        checkCommands();
        assertThat(ask("help fi_stat")).contains("fi_stat - list the open endpoints");
        assertThat(ask("lb")).doesNotContain("Installed");
    }

    private void checkCommands() throws Exception {
        assertThat(ask("fi_info -l")).contains("efa:", "verbs:", "shm:", "tcp:");
        // Either an entry or the driver's own reason shows that the CUDA bundle runs.
        Terminal.await(() -> (ask("fi_info -p shm -c FI_HMEM") + container.err())
                .matches("(?s).*(provider: shm|FI_HMEM: CUDA: ).*"));
        assertThat(ask("fi_pingpong -p shm --pair -c -S 64k")).containsPattern("64k +10 +=10");
        assertThat(ask("fi_pingpong -p tcp -e msg --pair -c -S 4k")).containsPattern("4k +10 +=10");
    }

    /** Returns ours, and what a bare framework lacks. */
    private static List<Path> bundles() throws IOException {
        try (Stream<Path> built = Files.list(Distribution.TARGET.resolve("bundles"))) {
            return Stream.concat(
                            built.filter(jar -> !jar.getFileName().toString().matches("slf4j.*|.*framework.*")),
                            Stream.of(Path.of(download("slf4j-api")), Path.of(download("slf4j-simple"))))
                    .sorted()
                    .toList();
        }
    }

    private static String download(String artifact) throws IOException {
        try (Stream<Path> files = Files.list(CONTAINERS)) {
            return files.filter(file -> file.getFileName().toString().startsWith(artifact + "-"))
                    .findFirst()
                    .orElseThrow()
                    .toString();
        }
    }

    private void startJava(String... arguments) throws IOException {
        List<String> words = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                Terminal.QUICK_START,
                "-Djava.io.tmpdir=" + terminal.directory,
                "-Duser.home=" + terminal.directory));
        words.addAll(List.of(arguments));
        terminal.launcher = words;
        container = terminal.start("");
    }

    /** Turns off every port and remote repository. */
    private void isolateKaraf(Path home) throws IOException {
        Path features = home.resolve("etc/org.apache.karaf.features.cfg");
        Files.writeString(features, Files.readString(features).replaceAll("(?m)^ +(ssh|management)/.*\n", ""));
        Files.writeString(home.resolve("etc/custom.properties"), "karaf.shutdown.port=-1\n", APPEND);
        Files.writeString(
                home.resolve("etc/org.ops4j.pax.url.mvn.cfg"), """
                org.ops4j.pax.url.mvn.useFallbackRepositories=false
                org.ops4j.pax.url.mvn.offline=true
                org.ops4j.pax.url.mvn.repositories=
                org.ops4j.pax.url.mvn.localRepository=${karaf.data}/repository
                org.ops4j.pax.url.mvn.defaultRepositories=${karaf.home.uri}system@id=system,%s@id=fabric@snapshots
                """.formatted(Distribution.REPOSITORY.toUri()));
        terminal.addJavaOptions("-Duser.home=" + terminal.directory);
    }

    /** Returns the lines of the kernel's TCP tables on which the container listens. */
    private List<String> listeningSockets() throws IOException {
        List<String> held = new ArrayList<>();
        for (ProcessHandle process : Stream.concat(
                        Stream.of(container.process().toHandle()),
                        container.process().descendants())
                .toList()) {
            held.addAll(Footprint.descriptors(process.pid()));
        }
        assertThat(held).isNotEmpty();
        return Stream.of("tcp", "tcp6")
                .map(table -> Path.of("/proc/net", table))
                .filter(Files::exists)
                .flatMap(table -> Terminal.read(table).lines())
                .filter(line -> {
                    String[] fields = line.strip().split(" +");
                    return fields[3].equals("0A") && held.contains("socket:[" + fields[9] + "]");
                })
                .toList();
    }

    /**
     * Returns what a command prints. The mark after it is written in two parts, so that an echo of the line is not
     * taken for it.
     */
    private String ask(String line) throws Exception {
        int seen = container.out().length();
        container.type(line);
        container.type("echo 'that is' all");
        Terminal.await(() -> !container.process().isAlive() || container.out().indexOf("that is all", seen) >= 0);
        assertThat(container.process().isAlive()).as("the container runs").isTrue();
        return container.out().substring(seen);
    }
}
