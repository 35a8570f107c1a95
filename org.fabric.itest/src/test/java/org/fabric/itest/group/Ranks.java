package org.fabric.itest.group;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.LongStream;
import org.fabric.api.FabricException;
import org.fabric.api.FabricRegistry;
import org.fabric.group.Data;
import org.fabric.group.Group;
import org.fabric.group.Reduction;
import org.fabric.group.bootstrap.Bootstrap;
import org.fabric.itest.interop.Command;
import org.fabric.itest.support.ChildJvm;
import org.fabric.itest.support.Rig;
import org.fabric.shell.coll.CollTool;

/** The programs that the tests' ranks run, on the class path. */
public final class Ranks {
    /** The options that keep a run of {@code fi_coll} short. */
    static final Command BRIEFLY = Command.of("-d", "0.01", "--warmup", "0.01");

    /** Runs a command, prints its exit status, and succeeds. */
    static final Command TELLING_STATUS = Command.of("sh", "-c", "\"$@\"; echo \"status $?\"", "sh");

    private Ranks() {}

    static Command fabric() {
        return Command.of(Rig.root().resolve("fabric"));
    }

    public static Command java(Class<?> main, Object... arguments) {
        return Command.of(Path.of(System.getProperty("java.home"), "bin", "java"), "--enable-native-access=ALL-UNNAMED")
                .with(
                        "-XX:+UseSerialGC",
                        "-XX:-UsePerfData",
                        "-DFI_JMX=off",
                        "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn")
                .with((Object[]) System.getProperty("fabric.jvm.options", "-XX:TieredStopAtLevel=1")
                        .split(" "))
                .with(ChildJvm.classOptions().toArray())
                .with(main.getName())
                .with(arguments);
    }

    static Command fiColl(Object... options) {
        return java(Ranks.class, "fi_coll", BRIEFLY).with(options);
    }

    /** Starts ranks by a shell's loop, with PyTorch's variables. It needs a network of its own, and fails if a rank does. */
    static Command byVariables(int size) throws IOException, InterruptedException {
        String loop = """
                export WORLD_SIZE=$0 MASTER_ADDR=localhost MASTER_PORT=29500
                for ((rank = 0; rank < WORLD_SIZE; rank++)); do RANK=$rank "$@" & ranks+=($!); done
                for rank in "${ranks[@]}"; do wait "$rank" || status=$?; done
                exit "${status:-0}"
                """;
        return Command.isolated().with("bash", "-c", loop, size);
    }

    public static void main(String[] words) throws Exception {
        List<String> arguments = List.of(words).subList(1, words.length);
        switch (words[0]) {
            case "fi_coll" ->
                System.exit(new CollTool(FabricRegistry.load()).execute(arguments, System.out, System.err));
            case "die" -> dieInMidCollective(Integer.parseInt(arguments.get(0)));
            case "crowd" -> crowd(Integer.parseInt(arguments.get(0)), Integer.parseInt(arguments.get(1)));
            default -> throw new IllegalArgumentException(words[0]);
        }
    }

    /** One rank halts with no clean-up at all. The others print their errors. */
    private static void dieInMidCollective(int victim) {
        try (Group world = Group.join()) {
            double[] values = new double[50_000];
            try {
                for (int call = 0; ; call++) {
                    if (call == 3 && world.rank() == victim) {
                        world.async().allReduce(Data.of(values), Reduction.SUM);
                        Runtime.getRuntime().halt(9);
                    }
                    world.allReduce(values, Reduction.SUM);
                }
            } catch (FabricException e) {
                System.out.println(world + ": " + e.getMessage());
            }
        }
    }

    /** Runs many ranks as threads, which check an all-to-all. Prints how many came to each outcome. */
    private static void crowd(int threads, int blockLongs) throws Exception {
        int first = threads * Integer.parseInt(System.getenv("RANK"));
        int size = threads * Integer.parseInt(System.getenv("WORLD_SIZE"));
        FabricRegistry registry = FabricRegistry.load();
        Map<String, Integer> outcomes = new ConcurrentHashMap<>();
        List<Thread> ranks = new ArrayList<>();
        for (int rank = first; rank < first + threads; rank++) {
            Group.Builder builder =
                    Group.builder().registry(registry).bootstrap(Bootstrap.tcp(rank, size, "localhost", 29_500));
            ranks.add(new Thread(() -> outcomes.merge(allToAll(builder, blockLongs), 1, Integer::sum)));
        }
        ranks.forEach(Thread::start);
        for (Thread rank : ranks) {
            rank.join();
        }
        outcomes.forEach((outcome, count) -> System.out.println(count + " x " + outcome.replace('\n', ' ')));
    }

    private static String allToAll(Group.Builder builder, int blockLongs) {
        try (Group world = builder.join()) {
            long count = (long) world.size() * blockLongs;
            long[] data = LongStream.range(0, count)
                    .map(i -> world.rank() * count + i)
                    .toArray();
            long[] result = new long[data.length];
            world.allToAll(Data.of(data), Data.of(result));
            long[] expected = LongStream.range(0, count)
                    .map(i -> i / blockLongs * count + (long) world.rank() * blockLongs + i % blockLongs)
                    .toArray();
            return Arrays.equals(result, expected) ? "right on " + world.info().domainName() : "wrong data";
        } catch (FabricException e) {
            return e.getMessage();
        }
    }
}
