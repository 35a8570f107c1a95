package org.fabric.itest.efa;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.fabric.itest.faults.Script;
import org.fabric.itest.support.ChildJvm;
import org.fabric.itest.support.Children;
import org.fabric.itest.support.Rig;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Emulated EFA hosts that reach each other and nobody else. What runs on them ends with the test. */
final class Network implements BeforeEachCallback, AfterEachCallback {
    /** How the emulator's own complaints start, such as that of an overrun completion queue. */
    static final String COMPLAINT = "efa-sim:";

    private final Map<String, String> environment = new HashMap<>();
    private final Children children = new Children();
    private final List<Process> processes = new CopyOnWriteArrayList<>();
    private Path directory;

    /** Returns a file of the emulator's sources. */
    static String rig(String name) {
        return Rig.root().resolve("org.fabric.itest/rigs/efa-sim").resolve(name).toString();
    }

    @Override
    public void beforeEach(ExtensionContext context) throws IOException, InterruptedException {
        Stream.of("bash", "cc", "make", "flock").forEach(Rig::program);
        requireHeader("infiniband/efadv.h", "libibverbs-dev");
        directory = Files.createTempDirectory("efa");
        set("EFA_SIM_DIR", file("network"));
        set("FI_SHM_DIR", file("shm"));
        set("FI_PROVIDER", "efa,shm");
        set("JAVA_HOME", System.getProperty("java.home"));
        // A killed framework leaves its storage behind.
        set("JAVA_OPTS", "-Djava.io.tmpdir=" + directory);
        run(rig("on"), "a", "true");
    }

    @Override
    public void afterEach(ExtensionContext context) throws IOException, InterruptedException {
        children.afterEach(context);
        for (Process process : processes) {
            process.descendants().forEach(ProcessHandle::destroyForcibly);
            process.destroyForcibly().waitFor();
        }
        if (directory != null) {
            try (Stream<Path> files = Files.walk(directory)) {
                files.sorted(Comparator.reverseOrder())
                        .forEach(file -> file.toFile().delete());
            }
        }
    }

    /** Requires what C programs on libfabric need, with namespaces to keep their servers in. */
    void requireLibfabric() throws IOException, InterruptedException {
        Rig.libfabricPrefix();
        requireHeader("rdma/fabric.h", "libfabric-dev");
        Stream.of("fi_pingpong", "unshare", "ss").forEach(Rig::program);
        Rig.require(
                succeeds("unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--fork", "true"),
                "user namespaces");
    }

    /** Sets a variable for all that starts from now on. */
    Network set(String name, Object value) {
        environment.put(name, value.toString());
        return this;
    }

    Network level(Level level) {
        return set("EFA_SIM_RDMA", level);
    }

    Network shm(boolean enabled) {
        return set("FI_EFA_ENABLE_SHM_TRANSFER", enabled ? 1 : 0);
    }

    /** Gives devices the shallowest queues, and so endpoints the smallest packet pools. */
    Network shallowQueues() {
        return set("EFA_SIM_MAX_SQ", 32).set("EFA_SIM_MAX_RQ", 32);
    }

    /** Has the devices record what they carry. */
    Trace trace() {
        set("EFA_SIM_TRACE", file("trace"));
        return new Trace(file("trace"));
    }

    /** Returns a path that is deleted after the test. */
    Path file(String name) {
        return directory.resolve(name);
    }

    /** Describes a child that will run a {@link Script} on a host. */
    ChildJvm.Builder on(String host) throws IOException {
        ChildJvm.Builder child = children.running(Script.Runner.class).prefix(rig("on"), host);
        environment.forEach(child::environment);
        return child.environment(Ledger.VARIABLE, Files.createTempFile(directory, "ledger", ""));
    }

    /** Describes a child on each of these hosts, for {@link Team#play}. */
    List<ChildJvm.Builder> hosts(String... hosts) throws IOException {
        List<ChildJvm.Builder> members = new ArrayList<>();
        for (String host : hosts) {
            members.add(on(host));
        }
        return members;
    }

    /** Runs a command that must succeed, and returns its output. */
    String run(String... command) throws IOException, InterruptedException {
        ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true);
        builder.environment().putAll(environment);
        Process process = builder.start();
        processes.add(process);
        String output = new String(process.getInputStream().readAllBytes(), UTF_8);
        assertThat(process.waitFor())
                .as("status of %s, which said:%n%s", builder.command(), output)
                .isZero();
        assertThat(output).doesNotContain(COMPLAINT);
        return output;
    }

    static boolean succeeds(String... command) throws IOException, InterruptedException {
        ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true);
        return builder.redirectOutput(ProcessBuilder.Redirect.DISCARD).start().waitFor() == 0;
    }

    private static void requireHeader(String header, String debianPackage) throws IOException, InterruptedException {
        Rig.require(succeeds("cc", "-E", "-include", header, "-xc", "/dev/null"), header + " (" + debianPackage + ")");
    }
}
