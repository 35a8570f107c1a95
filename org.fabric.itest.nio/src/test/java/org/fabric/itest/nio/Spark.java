package org.fabric.itest.nio;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.fabric.itest.support.Rig;

/** Runs the job of the module in {@code spark/}, on a driver and two executors, with the settings of the manual. */
public final class Spark {
    private static final Path TARGET = Rig.root().resolve("org.fabric.itest.nio/spark/target");

    private Spark() {}

    /** One fetch of the shuffle: the bytes from the other executor, the tasks' wait for them, and the stage's time. */
    public record Fetch(long remoteBytes, long waitMillis, long stageMillis) {}

    /** A shuffle in which each partition sends one block to each. */
    public record Shape(int partitions, int blockBytes) {}

    /** Runs the job in a folder, with the flag unless that is empty. */
    public static List<Fetch> shuffle(Path folder, String flag, Shape shape, int fetches)
            throws IOException, InterruptedException {
        Path home = Files.createTempDirectory(folder, "spark");
        Files.createFile(home.resolve("RELEASE"));
        Files.createSymbolicLink(home.resolve("jars"), TARGET.resolve("home/jars"));
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-cp",
                TARGET.resolve("classes") + File.pathSeparator + home.resolve("jars/*"),
                "-Dspark.executor.extraClassPath=" + TARGET.resolve("classes"),
                "-Dspark.local.dir=" + home,
                "-Dspark.ui.enabled=false",
                "-Dspark.shuffle.compress=false",
                "-Dspark.serializer=org.apache.spark.serializer.KryoSerializer",
                "-Dspark.scheduler.minRegisteredResourcesRatio=1",
                "-Dspark.cores.max=2",
                "-Dspark.shuffle.readHostLocalDisk=false"));
        Stream.of("java.lang", "java.lang.invoke", "java.nio", "java.util", "sun.nio.ch")
                .forEach(name -> command.add("--add-opens=java.base/" + name + "=ALL-UNNAMED"));
        if (!flag.isEmpty()) {
            command.addAll(List.of(flag, "-Dspark.executor.extraJavaOptions=" + flag, "-Dspark.io.mode.default=NIO"));
        }
        command.add("org.fabric.itest.spark.Shuffle");
        Stream.of(shape.partitions, shape.blockBytes, fetches).forEach(number -> command.add(number.toString()));
        Path log = home.resolve("log");
        ProcessBuilder builder =
                new ProcessBuilder(command).directory(home.toFile()).redirectError(log.toFile());
        builder.environment()
                .putAll(Map.of(
                        "SPARK_HOME", home.toString(), "SPARK_SCALA_VERSION", "2.13", "SPARK_LOCAL_IP", "127.0.0.1"));
        Process driver = builder.redirectOutput(home.resolve("out").toFile()).start();
        try {
            assertThat(driver.waitFor()).as(Files.readString(log)).isZero();
        } finally {
            driver.descendants().forEach(ProcessHandle::destroyForcibly);
            driver.destroyForcibly();
        }
        return Files.readAllLines(home.resolve("out")).stream()
                .filter(line -> line.startsWith("fetched "))
                .map(line -> line.split(" "))
                .map(words -> new Fetch(Long.parseLong(words[1]), Long.parseLong(words[2]), Long.parseLong(words[3])))
                .toList();
    }
}
