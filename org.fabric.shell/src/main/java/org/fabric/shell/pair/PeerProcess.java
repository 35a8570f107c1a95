package org.fabric.shell.pair;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.PrintStream;
import java.lang.ProcessBuilder.Redirect;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Setting;
import org.slf4j.LoggerFactory;

/**
 * A second JVM that runs the other half of a tool. It connects back to its parent, and gives up when that connection is
 * refused or ends. So it goes with its parent even where that is killed and cannot close this object.
 */
public final class PeerProcess implements AutoCloseable {
    private static final int STARTUP_SECONDS = 120;
    private static final int EXIT_SECONDS = 30;
    private static final int GRACE_SECONDS = 3;

    private final Process process;
    private final Thread relay;
    private final long startTime = System.nanoTime();
    private volatile boolean dismissed;

    private PeerProcess(Process process, PrintStream err) {
        this.process = process;
        relay = new Thread(() -> relay(err), "fabric-peer-errors");
        relay.setDaemon(true);
    }

    /**
     * Starts a command with the settings that apply here.
     *
     * @param launcher the words that start a framework, to which the command's are added
     * @param err takes the peer's standard error; its results, which repeat this side's, are dropped
     */
    public static PeerProcess start(
            List<String> launcher, List<String> command, FabricRegistry registry, PrintStream err) {
        List<String> words = new ArrayList<>(launcher);
        ProcessBuilder builder = new ProcessBuilder().redirectOutput(Redirect.DISCARD);
        // A JVM counts these among its own arguments, which the launcher repeats.
        builder.environment().keySet().removeAll(List.of("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS"));
        for (Setting<?> setting : registry.declaredSettings()) {
            words.removeIf(word -> word.startsWith("-D" + setting.name() + "="));
            registry.settings()
                    .text(setting)
                    .ifPresent(value -> builder.environment().put(setting.name(), value));
        }
        words.addAll(command);
        try {
            PeerProcess peer = new PeerProcess(builder.command(words).start(), err);
            peer.relay.start();
            return peer;
        } catch (IOException e) {
            throw new FabricException(ErrorCode.IO_ERROR, "cannot start the peer process: " + e.getMessage(), e);
        }
    }

    /** Throws if the peer, which has yet to connect, never will. */
    public void checkStarting() {
        if (!process.isAlive()) {
            throw ControlChannel.gone("its process ended with status " + process.exitValue() + " before it connected");
        }
        if (System.nanoTime() - startTime > TimeUnit.SECONDS.toNanos(STARTUP_SECONDS)) {
            throw new FabricException(
                    ErrorCode.TIMED_OUT, "the peer process did not connect within " + STARTUP_SECONDS + " s");
        }
    }

    /** Does this side's half, and waits for the peer to end well too. */
    public void accompany(Work work) throws InterruptedException {
        try {
            work.run();
        } catch (FabricException e) {
            if (e.code() == ErrorCode.PEER_GONE) {
                awaitExit(GRACE_SECONDS); // It may be about to say why.
            }
            throw e;
        }
        if (!awaitExit(EXIT_SECONDS)) {
            throw new FabricException(
                    ErrorCode.TIMED_OUT, "the peer process did not end within " + EXIT_SECONDS + " s");
        }
        if (process.exitValue() != 0) {
            throw new FabricException(
                    ErrorCode.REMOTE_IO_ERROR, "the peer process ended with status " + process.exitValue());
        }
    }

    private boolean awaitExit(int seconds) throws InterruptedException {
        boolean ended = process.waitFor(seconds, TimeUnit.SECONDS);
        if (ended) {
            relay.join(TimeUnit.SECONDS.toMillis(GRACE_SECONDS));
        }
        return ended;
    }

    private void relay(PrintStream err) {
        try (BufferedReader lines = process.errorReader()) {
            for (String line = lines.readLine(); line != null && !dismissed; line = lines.readLine()) {
                err.println("peer: " + line);
            }
        } catch (IOException e) {
            LoggerFactory.getLogger(PeerProcess.class).debug("the peer's standard error was closed", e);
        }
    }

    /** Ends the process if it still runs: gently at first, so that its framework deletes its storage. */
    @Override
    public void close() {
        dismissed = true;
        process.destroy();
        try {
            if (!process.waitFor(GRACE_SECONDS, TimeUnit.SECONDS)) {
                process.destroyForcibly().waitFor();
            }
        } catch (InterruptedException e) {
            process.destroyForcibly();
            Thread.currentThread().interrupt();
        }
    }

    /** One side's half of a tool. */
    @FunctionalInterface
    public interface Work {
        void run() throws InterruptedException;
    }
}
