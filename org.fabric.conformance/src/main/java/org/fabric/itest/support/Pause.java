package org.fabric.itest.support;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/**
 * A stopped process. A shell stops it, and continues it when the shell's input ends; so a child is not left stopped,
 * and deaf to its own input, if this JVM is killed.
 */
final class Pause {
    private static final String SCRIPT = "kill -STOP $0 || exit; read -r line; kill -CONT $0";

    private final Process shell;

    private Pause(Process shell) {
        this.shell = shell;
    }

    static Pause of(long pid) throws IOException, InterruptedException {
        Process shell = new ProcessBuilder("sh", "-c", SCRIPT, Long.toString(pid)).start();
        while (!isStopped(pid)) {
            if (!shell.isAlive()) {
                throw new IOException("cannot stop process " + pid);
            }
            Thread.sleep(1);
        }
        return new Pause(shell);
    }

    void end() {
        try {
            shell.getOutputStream().close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        shell.onExit().join();
    }

    private static boolean isStopped(long pid) throws IOException {
        try (Stream<Path> threads = Files.list(Path.of("/proc", Long.toString(pid), "task"))) {
            return threads.allMatch(Pause::isStopped);
        }
    }

    private static boolean isStopped(Path thread) {
        try {
            String stat = Files.readString(thread.resolve("stat"));
            return stat.charAt(stat.lastIndexOf(')') + 2) == 'T';
        } catch (IOException endedMeanwhile) {
            return false;
        }
    }
}
