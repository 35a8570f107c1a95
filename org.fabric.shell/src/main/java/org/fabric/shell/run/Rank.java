package org.fabric.shell.run;

import java.io.File;
import java.io.IOException;
import java.io.PrintStream;
import java.lang.ProcessBuilder.Redirect;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.fabric.shell.libc.Libc;

/**
 * The process of one rank, and all that it starts. It leads a session of its own, so signals to the session's process groups
 * reach them all, even those whose parent has ended.
 */
final class Rank {
    static final int SIGINT = 2;
    static final int SIGKILL = 9;
    static final int SIGTERM = 15;

    /** What a rank has left running gets this long to finish its output. */
    private static final long OUTPUT_MILLIS = 1000;

    /** A rank that is busy ends its line within this time, and a user does not wait long for a prompt. */
    private static final Duration LINE_PATIENCE = Duration.ofMillis(500);

    final int number;

    private final Process process;
    private final LineRelay output;
    private final LineRelay errors;
    private final CompletableFuture<Void> gone = new CompletableFuture<>();

    /** Those that have started sessions of their own are known only while their parents live. */
    private final Set<ProcessHandle> descendants = ConcurrentHashMap.newKeySet();

    Rank(int number, List<String> command, Map<String, String> variables, PrintStream out, PrintStream err)
            throws IOException {
        this.number = number;
        ProcessBuilder builder = new ProcessBuilder(inNewSession(command))
                .redirectInput(number == 0 ? Redirect.INHERIT : Redirect.from(new File("/dev/null")));
        builder.environment().putAll(variables);
        process = builder.start();
        output = new LineRelay(process.getInputStream(), out, LINE_PATIENCE);
        errors = new LineRelay(process.getErrorStream(), err, LINE_PATIENCE);
    }

    /** A child of the JVM leads no group, so {@code setsid} does not fork, and the command keeps its process id. */
    static List<String> inNewSession(List<String> command) {
        String script = "command -v setsid >/dev/null && exec setsid -- \"$@\"; exec \"$@\"";
        return Stream.concat(Stream.of("/bin/sh", "-c", script, "fi_run"), command.stream())
                .toList();
    }

    long pid() {
        return process.pid();
    }

    int status() {
        return process.exitValue();
    }

    /** Runs one action when the process has ended, and another once what it left behind has been killed. */
    @SuppressWarnings("FutureReturnValueIgnored") // The last stage takes every outcome.
    void whenEnded(Runnable onExit, Runnable onSwept) {
        process.onExit()
                .thenRun(onExit)
                .thenCompose(ended -> CompletableFuture.allOf(output.ended, errors.ended)
                        .completeOnTimeout(null, OUTPUT_MILLIS, TimeUnit.MILLISECONDS))
                .thenRun(this::sweep)
                .thenRun(onSwept)
                .whenComplete((swept, failure) -> gone.complete(null));
    }

    /** Returns what completes when no process is left. */
    CompletableFuture<Void> gone() {
        return gone;
    }

    void awaitOutput() {
        output.awaitEnd();
        errors.awaitEnd();
    }

    synchronized void signal(int signal) {
        if (gone.isDone()) {
            return;
        }
        process.descendants().forEach(descendants::add);
        signalOtherGroups(signal);
        if (Libc.INSTANCE.kill((int) -pid(), signal) != 0 && process.isAlive()) {
            Libc.INSTANCE.kill((int) pid(), signal);
        }
    }

    /** The group's number may be reused once it is empty, so it gets no signal after this. */
    private synchronized void sweep() {
        Libc.INSTANCE.kill((int) -pid(), SIGKILL);
        signalOtherGroups(SIGKILL);
        descendants.forEach(ProcessHandle::destroyForcibly);
    }

    /** A program such as {@code timeout}, or a shell with job control, makes further process groups in the session. */
    private void signalOtherGroups(int signal) {
        ProcessHandle.allProcesses()
                .mapToInt(other -> (int) other.pid())
                .filter(other -> Libc.INSTANCE.getsid(other) == pid())
                .map(Libc.INSTANCE::getpgid)
                .filter(group -> group > 1 && group != pid())
                .distinct()
                .forEach(group -> Libc.INSTANCE.kill(-group, signal));
    }
}
