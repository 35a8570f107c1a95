package org.fabric.shell.bench;

import java.io.IOException;
import java.io.PrintStream;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.fabric.api.Capability;
import org.fabric.api.EndpointType;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.api.Ordering;
import org.fabric.api.Threading;
import org.fabric.shell.libc.Affinity;
import org.fabric.shell.pair.ControlChannel;
import org.fabric.shell.pair.ControlListener;
import org.fabric.shell.pair.PeerProcess;
import org.fabric.shell.pair.Selection;
import org.fabric.shell.pair.Sockets;
import org.fabric.shell.tool.DeviceOptions;
import org.fabric.shell.tool.Tool;
import org.fabric.shell.tool.Values;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code fi_bench}. This process leads and prints; it starts the follower with the same options. */
@Command(
        name = "fi_bench",
        description = "Measures tagged messages between two pinned processes, once the JIT compilers have settled.",
        footer = "%nWith -t, prints lines of: fabric-PROVIDER TEST SIZE VALUE ns|MB/s. Without, a table of both tests.")
public final class BenchTool extends Tool {
    private static final List<Integer> DEFAULT_SIZES = List.of(8, 256, 4096, 65_536, 1_048_576);
    private static final int MAX_SIZE = 1 << 30;
    private static final int MAX_SAMPLES = 100_000;
    private static final Duration TIMEOUT = Duration.ofMinutes(1);

    private final FabricRegistry registry;
    private final Supplier<List<String>> launcher;

    @Option(names = "-p", paramLabel = "PROVIDER", description = "The provider (default: the best).")
    @Nullable
    String provider;

    @Option(names = "-t", paramLabel = "TEST", description = "lat: half a round trip. bw: windows of 64 messages.")
    @Nullable
    String test;

    @Option(
            names = "-s",
            paramLabel = "SIZE",
            description = "Bytes in a message, from 8 (default: five sizes up to 1m).")
    @Nullable
    String size;

    @Option(names = "-d", paramLabel = "SECONDS", description = "The measured time of each figure (default: 0.4).")
    String duration = "0.4";

    @Option(
            names = "-c",
            paramLabel = "CPU,CPU",
            description = "Where the two sides run (default: the first two CPUs).")
    @Nullable
    String cpus;

    @Option(names = "--alloc", description = "Use the library's buffers in place of direct ByteBuffers.")
    boolean allocate;

    @Mixin
    DeviceOptions memory = new DeviceOptions();

    @Option(names = "--more", description = "Post a window's sends with FI_MORE, so that the provider may gather them.")
    boolean more;

    @Option(
            names = "--warmup",
            paramLabel = "SECONDS",
            description = "The least traffic before measuring (default: 1).")
    String warmUp = "1";

    @Option(names = "-n", paramLabel = "COUNT", description = "The figures to take after each warm-up (default: 1).")
    String samples = "1";

    @Option(
            names = "--probe",
            description = "Add to each line of -t the nanoseconds that a cache line took to cross, before and after.")
    boolean probe;

    @Option(names = "--probe-file", hidden = true)
    @Nullable
    Path probeFile;

    @Option(names = "--follow", hidden = true)
    @Nullable
    String leaderPort;

    /** Makes a tool that starts its follower with the launcher's words. */
    public BenchTool(FabricRegistry registry, Supplier<List<String>> launcher) {
        this.registry = registry;
        this.launcher = launcher;
    }

    @Override
    protected int run(PrintStream out, PrintStream err) throws InterruptedException {
        if (!probe) {
            return run(null, out, err);
        }
        if (test == null) {
            throw FabricException.invalid("--probe needs -t");
        }
        if (Set.copyOf(cpus()).size() < 2) {
            throw FabricException.invalid("--probe needs two different CPUs");
        }
        try {
            Path file = probeFile == null ? Files.createTempFile("fi_bench", null) : probeFile;
            probeFile = file;
            try {
                CacheLine line = new CacheLine(file, leaderPort == null);
                if (leaderPort != null) {
                    Files.delete(file); // Both sides have mapped it, and either may be killed.
                }
                return run(line, out, err);
            } finally {
                Files.deleteIfExists(file);
            }
        } catch (IOException e) {
            throw new FabricException(ErrorCode.IO_ERROR, "--probe cannot share a temporary file: " + e, e);
        }
    }

    private int run(@Nullable CacheLine line, PrintStream out, PrintStream err) throws InterruptedException {
        Workload workload = workload();
        List<Integer> sizes =
                size == null ? DEFAULT_SIZES : List.of(Values.size("-s", size, Flow.STAMP_SIZE, MAX_SIZE));
        List<Integer> places = cpus();
        boolean leads = leaderPort == null;
        Duration least = Values.seconds("--warmup", warmUp);
        Duration measured = Values.seconds("-d", duration);
        int count = Values.integer("-n", samples, 1, MAX_SAMPLES);
        Side side = new Side(
                registry,
                select(sizes),
                leads,
                places.get(leads ? 0 : 1),
                allocate || memory.isChosen() ? memory : null,
                more,
                least,
                measured,
                count,
                line);
        InetSocketAddress anyPort = new InetSocketAddress(Sockets.loopback(false), 0);
        if (leaderPort != null) {
            var leader = new InetSocketAddress(anyPort.getAddress(), Values.integer("--follow", leaderPort, 1, 65_535));
            try (ControlChannel control = ControlChannel.connect(anyPort, leader, TIMEOUT)) {
                measure(side, control, workload, sizes, out);
            }
            return 0;
        }
        try (ControlListener listener = ControlListener.open(anyPort);
                PeerProcess follower = PeerProcess.start(
                        launcher.get(), followerCommand(side.info(), places, listener), registry, err)) {
            follower.accompany(() -> {
                try (ControlChannel control = listener.accept(TIMEOUT, follower::checkStarting)) {
                    measure(side, control, workload, sizes, out);
                }
            });
        }
        return 0;
    }

    private static void measure(
            Side side, ControlChannel control, @Nullable Workload workload, List<Integer> sizes, PrintStream out)
            throws InterruptedException {
        if (workload != null) {
            for (int size : sizes) {
                side.measure(control, workload, size)
                        .forEach(sample -> out.println(line(side, workload, size, sample)));
            }
            return;
        }
        out.println(format("%10s %12s %12s %10s", "bytes", "lat ns", "bw MB/s", "Mmsg/s"));
        for (int size : sizes) {
            List<Sample> trips = side.measure(control, Workload.LATENCY, size);
            List<Sample> windows = side.measure(control, Workload.BANDWIDTH, size);
            for (int i = 0; i < side.samples(); i++) {
                double latency = Workload.LATENCY.figure(size, trips.get(i).round());
                double bandwidth =
                        Workload.BANDWIDTH.figure(size, windows.get(i).round());
                out.println(format("%10d %12.1f %12.1f %10.3f", size, latency, bandwidth, bandwidth / size));
            }
        }
    }

    private static String line(Side side, Workload workload, int size, Sample sample) {
        double figure = workload.figure(size, sample.round());
        return format("fabric-%s %s %d %.2f %s", side.info().provider(), workload.label, size, figure, workload.unit)
                + (side.probe() == null ? "" : format(" %.0f %.0f", sample.crossingBefore(), sample.crossingAfter()));
    }

    @SuppressWarnings("AnnotateFormatMethod") // No checker's annotations are on the class path.
    private static String format(String format, Object... values) {
        return String.format(Locale.ROOT, format, values);
    }

    private @Nullable Workload workload() {
        if (test == null) {
            return null;
        }
        String label = Values.choice("-t", test, Workload.LATENCY.label, Workload.BANDWIDTH.label);
        return label.equals(Workload.LATENCY.label) ? Workload.LATENCY : Workload.BANDWIDTH;
    }

    /** Returns the CPUs of the leader and of the follower, having tried both. */
    private List<Integer> cpus() {
        if (cpus == null) {
            List<Integer> allowed = Affinity.allowed();
            if (allowed.size() < 2) {
                throw FabricException.invalid(
                        "both sides spin, but this process has only CPU %1$d; to share it, give -c %1$d,%1$d",
                        allowed.get(0));
            }
            return allowed.subList(0, 2);
        }
        String[] numbers = cpus.split(",", -1);
        if (numbers.length != 2) {
            throw FabricException.invalid("-c='%s' is not valid: expected two CPUs, such as 0,1", cpus);
        }
        return Stream.of(numbers)
                .map(number -> Values.integer("-c", number, 0, Affinity.MAX_CPUS - 1))
                .map(cpu -> Affinity.pinned(cpu, () -> cpu))
                .toList();
    }

    private Info select(List<Integer> sizes) {
        Hints hints = Hints.builder()
                .provider(provider)
                .endpointType(EndpointType.RDM)
                .caps(memory.caps(Capability.TAGGED))
                .orderings(Set.of(Ordering.SEND_AFTER_SEND))
                .threading(Threading.DOMAIN)
                .maxMessageSize(Collections.max(sizes))
                .build();
        return Selection.preferringLoopback(registry, hints, false);
    }

    private List<String> followerCommand(Info info, List<Integer> places, ControlListener listener) {
        List<String> words =
                new ArrayList<>(List.of("fi_bench", "-p", info.provider(), "--warmup", warmUp, "-n", samples));
        words.addAll(List.of("-c", places.get(0) + "," + places.get(1)));
        words.addAll(List.of("--follow", Integer.toString(listener.address().getPort())));
        words.addAll(test == null ? List.of() : List.of("-t", test));
        words.addAll(size == null ? List.of() : List.of("-s", size));
        words.addAll(allocate ? List.of("--alloc") : List.of());
        words.addAll(memory.words());
        words.addAll(probeFile == null ? List.of() : List.of("--probe", "--probe-file", probeFile.toString()));
        return words;
    }
}
