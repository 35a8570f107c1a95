package org.fabric.itest.interop;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.fabric.itest.support.Rig;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** A JUnit extension that gives a test a directory and an environment to run programs in. They end with the test. */
public class Workbench implements BeforeEachCallback, AfterEachCallback {
    protected final Map<String, String> environment = new HashMap<>();

    private final List<Process> processes = new CopyOnWriteArrayList<>();
    private Path directory;

    @Override
    public void beforeEach(ExtensionContext context) throws IOException, InterruptedException {
        directory = Files.createTempDirectory("fabric");
        set("JAVA_HOME", System.getProperty("java.home"));
        // A killed framework leaves its storage behind, and a short run is better off without the optimizing compiler.
        set("JAVA_OPTS", "-Djava.io.tmpdir=" + directory + " -XX:TieredStopAtLevel=1");
    }

    @Override
    public void afterEach(ExtensionContext context) throws IOException, InterruptedException {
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

    /** Sets a variable for all that starts from now on. */
    public Workbench set(String name, Object value) {
        environment.put(name, value.toString());
        return this;
    }

    /** Returns a path that is deleted after the test. */
    public Path file(String name) {
        return directory.resolve(name);
    }

    /** Runs a command that must succeed, and returns its output. */
    public String run(Command command) throws IOException, InterruptedException {
        ProcessBuilder builder = new ProcessBuilder(command.words()).redirectErrorStream(true);
        builder.environment().putAll(environment);
        Process process = builder.start();
        processes.add(process);
        String output = new String(process.getInputStream().readAllBytes(), UTF_8);
        assertThat(process.waitFor())
                .as("status of %s, which said:%n%s", builder.command(), output)
                .isZero();
        return output;
    }

    /** Requires a C compiler that finds a header. */
    public static void requireHeader(String header, String debianPackage) throws IOException, InterruptedException {
        Rig.program("cc");
        Rig.require(
                Command.of("cc", "-E", "-include", header, "-xc", "/dev/null").succeeds(),
                header + " (" + debianPackage + ")");
    }
}
