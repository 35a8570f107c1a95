package org.fabric.itest.nio.bench;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.ToDoubleFunction;
import java.util.stream.DoubleStream;
import org.fabric.itest.nio.Agent;
import org.fabric.itest.nio.Spark;
import org.fabric.itest.support.ChildJvm;

/**
 * Prints the speed of the sockets beside the JDK's. A client and a server run with the flag, and another two without. The
 * two sides of a row take turns, so that both meet the same machine, and each figure is the median of its turns.
 */
public final class SpeedTable {
    private static final int TURNS = 7;
    private static final int TURN_MILLIS = 150;
    private static final int SPARK_TURNS = 3;
    private static final int SPARK_FETCHES = 60;

    private final ChildJvm plainClient = start();
    private final ChildJvm plainServer = start();
    private final ChildJvm client = start(Agent.FLAG, Agent.NO_EPOLL);
    private final ChildJvm server = start(Agent.FLAG, Agent.NO_EPOLL);

    private SpeedTable() throws Exception {}

    /** A client, and the port of a server for it. */
    private record Run(ChildJvm client, String kind, String port) {
        Run(ChildJvm client, ChildJvm server, String kind) throws InterruptedException {
            this(client, kind, server.ask("serve " + kind));
        }

        double rate(int number) throws InterruptedException {
            return Double.parseDouble(client.ask(kind + " " + port + " " + number + " " + TURN_MILLIS));
        }
    }

    /** Takes the groups of rows to print, which the script {@code bench} lists. */
    public static void main(String[] groups) throws Exception {
        System.out.println("| | Without the flag | With it | Ratio |\n|---|---|---|---|");
        SpeedTable table = new SpeedTable();
        for (String group : groups) {
            table.print(group);
        }
        System.exit(0);
    }

    private void print(String group) throws Exception {
        switch (group) {
            case "blocking" -> {
                times("Blocking, 64 B round trip", client, server, "blocking", 64, 16);
                times("Blocking, 1 MiB round trip", client, server, "blocking", 1 << 20, 4);
            }
            case "ordinary" -> {
                times("Ordinary server: round trip", client, plainServer, "blocking", 64, 6);
                times("Ordinary client: round trip", plainClient, server, "blocking", 64, 6);
            }
            case "connect" -> {
                times("Ordinary server: connecting", client, plainServer, "connect", 0, 10);
                times("Ordinary client: connecting", plainClient, server, "connect", 0, 10);
                times("The flag at both ends: connecting", client, server, "connect", 0, 10);
            }
            case "netty" -> {
                times("Netty echo, 64 B round trip, beside NIO", client, server, "nio", 1, 24);
                double[] rates =
                        rates(new Run(plainClient, plainServer, "epoll"), new Run(client, server, "nio"), 64, 12);
                row("Netty echo, 64 in flight, beside epoll, messages/s", rates[0], rates[1]);
            }
            case "grpc" -> {
                double[] rates =
                        rates(new Run(plainClient, plainServer, "grpc"), new Run(client, server, "grpc"), 0, 100);
                row("gRPC unary, calls/s", rates[0], rates[1]);
            }
            case "spark" -> {
                fetchTimes("Spark, 4,096 blocks of 4 KiB", new Spark.Shape(64, 4 << 10));
                fetchTimes("Spark, 16 blocks of 32 MiB", new Spark.Shape(4, 32 << 20));
            }
            default -> throw new IllegalArgumentException("there is no group " + group);
        }
    }

    private void times(String title, ChildJvm from, ChildJvm to, String kind, int number, int warmUpTurns)
            throws Exception {
        double[] rates = rates(new Run(plainClient, plainServer, kind), new Run(from, to, kind), number, warmUpTurns);
        row(title + ", us", 1e6 / rates[0], 1e6 / rates[1]);
    }

    private static double[] rates(Run without, Run with, int number, int warmUpTurns) throws InterruptedException {
        double[][] rates = new double[2][TURNS];
        for (int turn = -warmUpTurns; turn < TURNS; turn++) {
            rates[0][Math.max(0, turn)] = without.rate(number);
            rates[1][Math.max(0, turn)] = with.rate(number);
        }
        return new double[] {median(DoubleStream.of(rates[0])), median(DoubleStream.of(rates[1]))};
    }

    private static void fetchTimes(String title, Spark.Shape shape) throws Exception {
        List<Spark.Fetch> without = new ArrayList<>();
        List<Spark.Fetch> with = new ArrayList<>();
        for (int turn = 0; turn < SPARK_TURNS; turn++) {
            without.addAll(warmFetches("", shape));
            with.addAll(warmFetches(Agent.FLAG, shape));
        }
        row(title + ": wait, ms", median(without, Spark.Fetch::waitMillis), median(with, Spark.Fetch::waitMillis));
        row(title + ": stage, ms", median(without, Spark.Fetch::stageMillis), median(with, Spark.Fetch::stageMillis));
    }

    /** Each job has new JVMs, and the first half of its fetches warms them up. */
    private static List<Spark.Fetch> warmFetches(String flag, Spark.Shape shape) throws Exception {
        Path folder = Path.of(System.getProperty("fabric.scratch"));
        return Spark.shuffle(folder, flag, shape, SPARK_FETCHES).subList(SPARK_FETCHES / 2, SPARK_FETCHES);
    }

    private static double median(List<Spark.Fetch> fetches, ToDoubleFunction<Spark.Fetch> figure) {
        return median(fetches.stream().mapToDouble(figure));
    }

    private static double median(DoubleStream values) {
        double[] sorted = values.sorted().toArray();
        return sorted[sorted.length / 2];
    }

    private static void row(String title, double without, double with) {
        System.out.printf(Locale.ROOT, "| %s | %,.1f | %,.1f | %.2f |%n", title, without, with, with / without);
    }

    private static ChildJvm start(String... options) throws Exception {
        return ChildJvm.running(Endpoint.class).options(options).start();
    }
}
