package org.fabric.shell.coll;

import java.io.PrintStream;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.Locale;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Hints;
import org.fabric.api.Setting;
import org.fabric.group.Group;
import org.fabric.shell.tool.DeviceOptions;
import org.fabric.shell.tool.Tool;
import org.fabric.shell.tool.Values;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code fi_coll}. Every rank of a job runs it, and rank 0 prints. */
@Command(
        name = "fi_coll",
        description = "Times one collective. Run it as the ranks of a job: fabric fi_run -n 2 -- fabric fi_coll",
        footer = "%nRank 0 prints: fabric-coll TEST SIZE VALUE ns. The value is the mean time of a warm call.")
public final class CollTool extends Tool {
    private static final long MAX_SIZE = 1L << 40;
    private static final int MAX_SAMPLES = 100_000;

    /** With {@code -c}, so many rounds are checked before the timed calls, and so many after them. */
    private static final int CHECKED_ROUNDS = 2;

    /** A provider treats a buffer differently once it has seen it, so each round makes several calls. */
    private static final int CALLS_PER_ROUND = 3;

    private final FabricRegistry registry;

    @Option(
            names = "-t",
            paramLabel = "TEST",
            description =
                    "allreduce (the default), allgather, alltoall, barrier, broadcast, gather, reduce, reducescatter"
                            + " or scatter.")
    String test = "allreduce";

    @Option(
            names = "-s",
            paramLabel = "BYTES",
            description =
                    "What each rank contributes; in alltoall, scatter and reducescatter, for each rank. Reductions sum"
                            + " doubles (default: 8).")
    String size = "8";

    @Option(names = "-c", description = "Check every byte, in rounds between which the memory is freed.")
    boolean check;

    @Option(
            names = "-p",
            paramLabel = "PROVIDER",
            description = "The provider (default: the best that all ranks have).")
    @Nullable
    String provider;

    @Option(names = "-d", paramLabel = "SECONDS", description = "The measured time of each figure (default: 0.4).")
    String duration = "0.4";

    @Option(names = "-n", paramLabel = "COUNT", description = "The figures to take (default: 1).")
    String samples = "1";

    @Option(names = "--warmup", paramLabel = "SECONDS", description = "The least time before measuring (default: 1).")
    String warmUp = "1";

    @Option(names = "--arrays", description = "Use Java arrays in place of the library's buffers.")
    boolean arrays;

    @Mixin
    DeviceOptions memory = new DeviceOptions();

    @Option(names = "--probe-file", hidden = true)
    @Nullable
    Path probeFile;

    private int checkedCalls;

    public CollTool(FabricRegistry registry) {
        this.registry = registry;
    }

    @Override
    protected int run(PrintStream out, PrintStream err) throws InterruptedException {
        Collective collective = collective();
        long bytes = Setting.size("-s", 0, 0, MAX_SIZE, "").parse(size);
        if (collective.reduces && bytes % Double.BYTES != 0) {
            throw FabricException.invalid(
                    "-s='%s' is not valid: %s sums doubles, so expected a multiple of 8", size, test);
        }
        if (arrays && memory.isChosen()) {
            throw FabricException.invalid("an array cannot be in device memory, so give --arrays or -D");
        }
        Duration measured = Values.seconds("-d", duration);
        Duration least = Values.seconds("--warmup", warmUp);
        String[] figures = new String[Values.integer("-n", samples, 1, MAX_SAMPLES)];

        Hints hints = Hints.builder().provider(provider).caps(memory.caps()).build();
        try (Group world = Group.builder().registry(registry).hints(hints).join()) {
            Supplier<Round> rounds = () -> new Round(world, collective, bytes, arrays ? null : memory);
            checkRounds(rounds);
            try (Round round = rounds.get()) {
                round.fill(0);
                Stopwatch stopwatch = new Stopwatch(world, round);
                Probe probe = new Probe(world, probeFile);
                stopwatch.warmUp(least);
                Arrays.setAll(
                        figures,
                        i -> probe.around(() -> String.format(Locale.ROOT, "%.1f ns", stopwatch.measure(measured))));
                if (check) {
                    round.check();
                }
            }
            checkRounds(rounds);
            // Nothing is printed unless every rank has come this far.
            world.barrier();
            for (int i = 0; i < figures.length && world.rank() == 0; i++) {
                out.printf(Locale.ROOT, "fabric-coll %s %d %s%n", test, bytes, figures[i]);
            }
        } catch (OutOfMemoryError e) {
            throw new FabricException(
                    ErrorCode.NO_MEMORY, "the heap has no room for the arrays: raise -Xmx in JAVA_OPTS", e);
        }
        return 0;
    }

    private void checkRounds(Supplier<Round> rounds) {
        for (int i = 0; check && i < CHECKED_ROUNDS; i++) {
            try (Round round = rounds.get()) {
                for (int call = 0; call < CALLS_PER_ROUND; call++) {
                    round.fill(++checkedCalls);
                    round.call(1);
                    round.check();
                }
            }
        }
    }

    /** Takes the spellings of other benchmarks too. */
    private Collective collective() {
        String plain = test.equals("bcast") ? "broadcast" : test.replaceAll("[-_]", "");
        String[] labels = Stream.of(Collective.values()).map(Collective::label).toArray(String[]::new);
        return Collective.valueOf(Values.choice("-t", plain, labels).toUpperCase(Locale.ROOT));
    }
}
