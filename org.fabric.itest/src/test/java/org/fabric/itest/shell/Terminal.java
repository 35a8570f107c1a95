package org.fabric.itest.shell;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.fabric.itest.support.Rig;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Runs {@code ./fabric} as a user does, in a scratch directory and on this JDK, and ends it with the test. */
final class Terminal implements BeforeEachCallback, AfterEachCallback {
    /** Halves the processor time of a JVM that lives for a second. */
    static final String QUICK_START = "-XX:TieredStopAtLevel=1";

    final Map<String, String> environment = new HashMap<>();
    List<String> launcher = List.of(Rig.root().resolve("fabric").toString());
    Path directory;

    private final List<Job> jobs = new CopyOnWriteArrayList<>();

    @Override
    public void beforeEach(ExtensionContext context) throws IOException {
        directory = Files.createTempDirectory("fabric");
        environment.put("JAVA_HOME", System.getProperty("java.home"));
        // A killed framework leaves its storage behind.
        environment.put("JAVA_OPTS", "-Djava.io.tmpdir=" + directory + " " + QUICK_START);
        environment.put("FI_SHM_DIR", directory.resolve("shm").toString());
    }

    @Override
    public void afterEach(ExtensionContext context) throws IOException, InterruptedException {
        for (Job job : jobs) {
            job.process.descendants().forEach(ProcessHandle::destroyForcibly);
            job.process.destroyForcibly().waitFor();
            if (context.getExecutionException().isPresent()) {
                System.err.println("Output of a job:\n" + job.out() + job.err());
            }
        }
        try (Stream<Path> files = Files.walk(directory)) {
            files.sorted(Comparator.reverseOrder())
                    .forEach(file -> file.toFile().delete());
        }
    }

    void addJavaOptions(String options) {
        environment.merge("JAVA_OPTS", " " + options, String::concat);
    }

    /** Runs the words of a line to their end. */
    Result run(String line) throws IOException, InterruptedException {
        return start(line).finish();
    }

    /** Types lines into Gogo, and then ends its input. */
    Result gogo(String... lines) throws IOException, InterruptedException {
        Job job = start("");
        job.type(String.join("\n", lines));
        return job.finish();
    }

    Job start(String line) throws IOException {
        List<String> words = new ArrayList<>(launcher);
        words.addAll(line.isEmpty() ? List.of() : List.of(line.split(" ")));
        Path out = Files.createTempFile(directory, "out", "");
        Path err = Files.createTempFile(directory, "err", "");
        ProcessBuilder builder = new ProcessBuilder(words)
                .directory(directory.toFile())
                .redirectOutput(out.toFile())
                .redirectError(err.toFile());
        builder.environment().keySet().removeIf(name -> name.startsWith("FI_") || name.matches(".*JAVA.*_OPTIONS"));
        builder.environment().putAll(environment);
        Job job = new Job(builder.start(), out, err);
        jobs.add(job);
        return job;
    }

    /** Waits, within the test's time limit. */
    static void await(Callable<Boolean> condition) throws Exception {
        while (!condition.call()) {
            Thread.sleep(20);
        }
    }

    static String read(Path file) {
        try {
            return new String(Files.readAllBytes(file), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    record Job(Process process, Path outFile, Path errFile) {
        String out() {
            return read(outFile);
        }

        String err() {
            return read(errFile);
        }

        void type(String line) throws IOException {
            process.getOutputStream().write((line + "\n").getBytes(UTF_8));
            process.getOutputStream().flush();
        }

        void awaitError(String text) throws Exception {
            await(() -> !process.isAlive() || err().contains(text));
            assertThat(err()).contains(text);
        }

        Result finish() throws IOException, InterruptedException {
            process.getOutputStream().close();
            return new Result(process.waitFor(), out(), err());
        }
    }

    record Result(int status, String out, String err) {
        /** Returns the output of a run that must have succeeded and logged nothing. */
        String clean() {
            assertThat(err).isEmpty();
            assertThat(status).isZero();
            return out;
        }

        void assertOneLine(int expectedStatus, String cause) {
            assertThat(err).contains(cause).hasLineCount(1);
            assertThat(status).isEqualTo(expectedStatus);
        }
    }
}
