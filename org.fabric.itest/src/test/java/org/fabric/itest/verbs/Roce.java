package org.fabric.itest.verbs;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.fabric.api.Address;
import org.fabric.api.EndpointOptions;
import org.fabric.api.EndpointType;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.itest.faults.Station;
import org.fabric.itest.faults.Task;
import org.fabric.itest.interop.CPeer;
import org.fabric.itest.interop.Command;
import org.fabric.itest.interop.Pingpong;
import org.fabric.itest.interop.Workbench;
import org.fabric.itest.support.Connector;
import org.fabric.itest.support.Entries;
import org.fabric.itest.support.Guest;
import org.fabric.itest.support.Rig;
import org.fabric.shell.pingpong.PingpongTool;
import org.junit.jupiter.api.extension.ExtensionContext;

/** A workbench in the Soft-RoCE guest, which also closes the test's stations and programs. It runs nowhere else. */
public final class Roce extends Workbench {
    /** The guest's address. Its network has no other host, and no way out. */
    public static final String HOST = "198.51.100.1";

    /** Or the completion queue of C's ofi_rxm is beyond the device's limit. */
    private static final String SMALL_UNIVERSE = "FI_UNIVERSE_SIZE=16";

    private static final Pattern CONTROL_PORT_LISTENS = Pattern.compile(":%04X 0+:0000 0A".formatted(47_592));

    private final List<Runnable> closers = new ArrayList<>();

    @Override
    public void beforeEach(ExtensionContext context) throws IOException, InterruptedException {
        Rig.require(Files.exists(Path.of("/sys/class/net/roce0")), "the guest of rigs/roce");
        super.beforeEach(context);
    }

    @Override
    public void afterEach(ExtensionContext context) throws IOException, InterruptedException {
        closers.forEach(Runnable::run);
        super.afterEach(context);
    }

    /** Returns the best entry of a type, under settings that are given as names and values. */
    public static Info entry(EndpointType type, Object... settings) {
        return with(
                settings,
                () -> Entries.REGISTRY.select(
                        Hints.builder().provider("verbs").endpointType(type).build()));
    }

    /**
     * Runs our {@code fi_pingpong -c} against the C one, and returns the sizes that both report. Ours runs in this JVM,
     * since another takes long to start here.
     */
    public List<String> pingpong(boolean weServe, Object... options) throws Exception {
        Command server = Command.of("-c", "-I", 3).with(options);
        Command client = server.with("127.0.0.1");
        // The C tool never sleeps, and there is one processor.
        Command theirs = Pingpong.theirs(Command.of("nice", "-n", 19).with(Command.onLibfabric(), SMALL_UNIVERSE));
        Task<String> first = new Task<>("server", () -> weServe ? ours(server) : run(theirs.with(server)));
        while (!first.isDone() && !isListening()) {
            Thread.sleep(100);
        }
        String second = first.isDone() ? "" : weServe ? run(theirs.with(client)) : ours(client);
        assertThat(sizes(first.join())).isEqualTo(sizes(second));
        return sizes(second);
    }

    /** Opens a station, with settings as for {@link #entry}. */
    public Station open(EndpointType type, Object... settings) {
        return open(entry(type, settings), settings);
    }

    /** Opens an unconnected station at a port that the test names. */
    Station openAt(Address address) {
        return open(entry(EndpointType.RDM).toBuilder().source(address).build());
    }

    Station open(Info info, Object... settings) {
        Station station = Station.open(with(settings, () -> Entries.REGISTRY.openFabric(info)), info, Station.CAPACITY);
        closers.add(station::close);
        return station;
    }

    /** Starts {@code rma-peer.c} on libfabric 2.6, with its options. */
    public CPeer peer(Station station, Object... options) throws IOException, InterruptedException {
        // The kernel pins the pages of a shared file only where that is in memory.
        Path memory = Files.createTempFile(Path.of("/dev/shm"), "peer", "");
        try {
            CPeer peer = new CPeer(
                    station,
                    Command.onLibfabric()
                            .with(SMALL_UNIVERSE, Guest.program("rma-peer"), "-s", HOST)
                            .with(options),
                    memory);
            closers.add(0, peer::close);
            return peer;
        } finally {
            Files.delete(memory);
        }
    }

    /** Starts {@code odd-peer.c}, and returns its output. */
    BufferedReader oddPeer(Object... arguments) throws IOException {
        Process process = new ProcessBuilder(
                        Command.of(Guest.program("odd-peer")).with(arguments).words())
                .redirectErrorStream(true)
                .start();
        closers.add(process::destroyForcibly);
        return process.inputReader();
    }

    static Connector connector(Station station) {
        return new Connector(station.domain, station.info, station.queue, EndpointOptions.defaults());
    }

    static <T> T with(Object[] settings, Supplier<T> action) {
        for (int i = 0; i < settings.length; i += 2) {
            System.setProperty(settings[i].toString(), settings[i + 1].toString());
        }
        try {
            return action.get();
        } finally {
            for (int i = 0; i < settings.length; i += 2) {
                System.clearProperty(settings[i].toString());
            }
        }
    }

    private static String ours(Command options) {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        PrintStream out = new PrintStream(bytes, true, UTF_8);
        Command patient = Command.of("--timeout", Station.PATIENCE.toSeconds()).with(options);
        int status = new PingpongTool(Entries.REGISTRY, List::of).execute(patient.words(), out, out);
        assertThat(status).as(bytes.toString(UTF_8)).isZero();
        return bytes.toString(UTF_8);
    }

    private static boolean isListening() throws IOException {
        return CONTROL_PORT_LISTENS
                .matcher(Files.readString(Path.of("/proc/net/tcp")) + Files.readString(Path.of("/proc/net/tcp6")))
                .find();
    }

    private static List<String> sizes(String table) {
        return table.lines()
                .filter(line -> line.matches("\\d.*"))
                .map(line -> line.split(" ", 2)[0])
                .toList();
    }
}
