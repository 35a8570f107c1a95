package org.fabric.itest.support;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A main class of the test class path, running in a JVM of its own and talking in lines through {@link Parent}. It
 * never outlives this JVM; start it through {@link Children}, and it does not outlive its test either.
 */
public final class ChildJvm implements AutoCloseable {
    /** The property that names a class data archive of the class path's jars, if there is one. */
    static final String ARCHIVE = "fabric.jvm.archive";

    private static final Duration PATIENCE = Scale.patience(Duration.ofSeconds(30));

    private final String name;
    private final Process process;
    private final PrintStream input;
    /** An empty element marks the end. */
    private final BlockingQueue<Optional<String>> lines = new LinkedBlockingQueue<>();

    private final StringBuffer output = new StringBuffer();
    private final Thread outputReader;
    private ProcessHandle jvm;
    private Pause pause;

    private ChildJvm(String name, Process process) {
        this.name = name;
        this.process = process;
        jvm = process.toHandle();
        input = new PrintStream(process.getOutputStream(), true, UTF_8);
        read(process.getInputStream(), lines::add);
        outputReader = read(
                process.getErrorStream(), line -> line.ifPresent(text -> output.append(text + System.lineSeparator())));
    }

    /**
     * Describes a child that has this JVM's JDK, class path, and {@code FI_*} and {@code fabric.*} properties; and the
     * options that {@code fabric.jvm.options} lists.
     */
    public static Builder running(Class<?> main) {
        return new Builder(main, child -> {});
    }

    /** Returns the options that give another JVM this one's classes. */
    public static List<String> classOptions() {
        String classPath = System.getProperty("java.class.path");
        String archive = System.getProperty(ARCHIVE);
        if (archive == null) {
            return List.of("-cp", classPath);
        }
        // An archive fits only a class path that starts with its jars.
        String jarsFirst = Stream.of(classPath.split(File.pathSeparator))
                .sorted(Comparator.comparing(element -> !new File(element).isFile()))
                .collect(Collectors.joining(File.pathSeparator));
        return List.of("-XX:SharedArchiveFile=" + archive, "-Xlog:cds*=off:stderr", "-cp", jarsFirst);
    }

    /** The JVM's process as this one numbers it, even behind a prefix that forks. */
    public long pid() {
        return jvm.pid();
    }

    public boolean isAlive() {
        return process.isAlive();
    }

    /** Sends a line to {@link Parent#receive()}. It is lost if the child has ended. */
    public void send(String line) {
        input.println(line);
    }

    /** Waits for a line from {@link Parent#send}, and fails with the child's output if none comes. */
    public String receive() throws InterruptedException {
        return receive(PATIENCE);
    }

    public String receive(Duration timeout) throws InterruptedException {
        return poll(timeout).orElseThrow(() -> failure("said nothing for " + timeout.toMillis() + " ms"));
    }

    /** Returns a line if one comes in time, and fails if the child has ended with none left. */
    public Optional<String> poll(Duration timeout) throws InterruptedException {
        Optional<String> line = lines.poll(timeout.toNanos(), NANOSECONDS);
        if (line == null) {
            return Optional.empty();
        }
        if (line.isEmpty()) {
            lines.add(line);
            throw failure("ended with status " + awaitExit());
        }
        return line;
    }

    /** Sends a line, and returns the next that comes. */
    public String ask(String line) throws InterruptedException {
        send(line);
        return receive();
    }

    /** Fails unless this is the next line. */
    public void expect(String expected) throws InterruptedException {
        String line = receive();
        if (!line.equals(expected)) {
            throw failure("said '" + line + "' in place of '" + expected + "'");
        }
    }

    /** Waits for the child to end, and returns its status. */
    public int awaitExit() throws InterruptedException {
        if (!process.waitFor(PATIENCE.toNanos(), NANOSECONDS)) {
            throw failure("did not end");
        }
        outputReader.join(PATIENCE.toMillis());
        return process.exitValue();
    }

    /** Sends SIGSTOP, and returns once every thread has stopped. */
    public synchronized void pause() throws IOException, InterruptedException {
        if (pause == null) {
            pause = Pause.of(pid());
        }
    }

    /** Sends SIGCONT. */
    public synchronized void resume() {
        if (pause != null) {
            pause.end();
            pause = null;
        }
    }

    /** Sends SIGKILL, and returns once the child is gone. */
    public void kill() {
        // The JVM goes first, so that a prefix that waits for it ends only when it is gone.
        jvm.destroyForcibly();
        process.onExit()
                .completeOnTimeout(process, PATIENCE.toNanos(), NANOSECONDS)
                .join();
        process.toHandle().destroyForcibly();
        resume();
    }

    /** What the child has written to {@code System.out} and {@code System.err}. */
    public String output() {
        return output.toString();
    }

    /** Kills the child and the processes that it started. */
    @Override
    public void close() {
        jvm.descendants().forEach(ProcessHandle::destroyForcibly);
        kill();
        input.close();
    }

    @Override
    public String toString() {
        return name + " (process " + pid() + ")";
    }

    private AssertionError failure(String what) {
        return new AssertionError(this + " " + what + ". Its output:\n" + output);
    }

    /** The child holds still meanwhile, so the JVM is the last of the line of processes. */
    private void findJvm() throws InterruptedException {
        expect(Parent.STARTED);
        jvm = process.descendants()
                .filter(candidate -> candidate.children().findAny().isEmpty())
                .findFirst()
                .orElse(jvm);
        send("go");
    }

    private Thread read(InputStream stream, Consumer<Optional<String>> sink) {
        Runnable pump = () -> {
            try (BufferedReader reader = new BufferedReader(new InputStreamReader(stream, UTF_8))) {
                reader.lines().map(Optional::of).forEach(sink);
            } catch (IOException | UncheckedIOException e) {
                output.append("Reading from the child failed: " + e + System.lineSeparator());
            }
            sink.accept(Optional.empty());
        };
        Thread thread = new Thread(pump, "child " + name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    /** How to start a child. */
    public static final class Builder {
        private final Class<?> main;
        private final Consumer<ChildJvm> onStart;
        private final List<String> prefix = new ArrayList<>();
        private final List<String> arguments = new ArrayList<>();
        private final Map<String, String> environment = new HashMap<>();
        private final List<String> options = new ArrayList<>(List.of(
                "--enable-native-access=ALL-UNNAMED",
                "-Dsun.misc.unsafe.memory.access=allow",
                "-XX:+UseSerialGC",
                // Hundreds of children would each start JMX.
                "-DFI_JMX=off",
                // Its file is named by process id, and would be left behind by every kill.
                "-XX:-UsePerfData",
                "-XX:+DisplayVMOutputToStderr",
                "-Xlog:disable",
                "-Xlog:all=warning:stderr"));

        private List<String> classOptions = classOptions();

        Builder(Class<?> main, Consumer<ChildJvm> onStart) {
            this.main = main;
            this.onStart = onStart;
            System.getProperties().stringPropertyNames().stream()
                    .filter(key -> key.startsWith("FI_") || key.startsWith("fabric."))
                    .forEach(key -> property(key, System.getProperty(key)));
            Stream.of(System.getProperty("fabric.jvm.options", "").split(" "))
                    .filter(option -> !option.isEmpty())
                    .forEach(options::add);
        }

        /** Puts a command such as {@code unshare --fork --pid} in front of {@code java}. */
        public Builder prefix(String... command) {
            prefix.addAll(List.of(command));
            return this;
        }

        /** Replaces the class path by one that has the main class and {@link Parent}. */
        public Builder classPath(String elements) {
            classOptions = List.of("-cp", elements);
            return this;
        }

        public Builder options(String... jvmOptions) {
            options.addAll(List.of(jvmOptions));
            return this;
        }

        public Builder withoutOptions(String pattern) {
            options.removeIf(option -> option.matches(pattern));
            return this;
        }

        public Builder property(String key, Object value) {
            return options("-D" + key + "=" + value);
        }

        public Builder environment(String key, Object value) {
            environment.put(key, value.toString());
            return this;
        }

        public Builder arguments(Object... values) {
            List.of(values).forEach(value -> arguments.add(value.toString()));
            return this;
        }

        /** Starts a child, and returns as its {@code main} is called. */
        public ChildJvm start() throws IOException, InterruptedException {
            List<String> command = new ArrayList<>(prefix);
            command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
            command.addAll(options);
            command.addAll(classOptions);
            command.addAll(List.of(Parent.class.getName(), main.getName()));
            command.addAll(arguments);
            ProcessBuilder builder = new ProcessBuilder(command);
            builder.environment().putAll(environment);
            ChildJvm child = new ChildJvm(main.getSimpleName(), builder.start());
            onStart.accept(child);
            try {
                child.findJvm();
            } catch (AssertionError | InterruptedException e) {
                child.close();
                throw e;
            }
            return child;
        }
    }
}
