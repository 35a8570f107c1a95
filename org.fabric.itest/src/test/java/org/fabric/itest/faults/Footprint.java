package org.fabric.itest.faults;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * What this process holds.
 *
 * @param handles its descriptors and shared mappings, but for the JVM's own jars and the pipes to children
 * @param dataBytes its private writable address space, where the library's buffers are
 */
public record Footprint(List<String> handles, Set<Long> threads, long dataBytes) {
    /** The JVM's own use of address space varies by less than this, given a heap of fixed size. */
    private static final long NOISE = 96 << 20;

    /** A buffer of this size cannot hide in that noise. Only the pages that are touched cost anything. */
    static final long CONSPICUOUS = 128 << 20;

    static final String[] FIXED_HEAP = {"-Xms128m", "-Xmx128m", "-XX:MaxDirectMemorySize=4g"};

    public static Footprint now() throws IOException {
        Set<Long> threads = Thread.getAllStackTraces().keySet().stream()
                .map(Footprint::identity)
                .collect(Collectors.toSet());
        return new Footprint(
                handles(ProcessHandle.current().pid()), threads, status(Path.of("/proc/self"), "VmData") << 10);
    }

    static List<String> handles(long pid) throws IOException {
        List<String> handles = descriptors(pid);
        sharedMappings(pid).forEach(line -> handles.add(line.split("\\s+", 5)[4]));
        return handles;
    }

    static List<String> sharedMappings(long pid) throws IOException {
        return Files.readAllLines(Path.of("/proc/" + pid + "/maps")).stream()
                .filter(line -> line.contains(" rw-s "))
                .toList();
    }

    /** Returns a number from the status file of a process or a thread. */
    public static long status(Path task, String field) throws IOException {
        return Files.readAllLines(task.resolve("status")).stream()
                .filter(line -> line.startsWith(field + ":"))
                .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
                .findFirst()
                .orElseThrow();
    }

    static long liveHeap() {
        // The serial collector leaves dead objects in place, and counts them as used, in three collections of four.
        long least = Long.MAX_VALUE;
        for (int i = 0; i < 4; i++) {
            System.gc();
            least = Math.min(
                    least,
                    ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed());
        }
        return least;
    }

    /** Returns the descriptors and shared mappings that have been added since. */
    public List<String> newHandles() {
        try {
            List<String> added = handles(ProcessHandle.current().pid());
            handles.forEach(added::remove);
            return added;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Expects no more than before, once garbage has been collected. Only a child is quiet enough for this. */
    void assertRestored() throws IOException, InterruptedException {
        long start = System.nanoTime();
        do {
            System.gc();
            Thread.sleep(10);
        } while ((now().dataBytes - dataBytes > NOISE || !newHandles().isEmpty())
                && System.nanoTime() - start < Station.PATIENCE.toNanos() / 2);
        assertThat(newHandles()).as("leaked descriptors and mappings").isEmpty();
        assertThat(now().dataBytes - dataBytes).as("leaked address space").isLessThanOrEqualTo(NOISE);
        assertThat(Thread.getAllStackTraces().keySet())
                .as("leaked threads")
                .allMatch(thread -> threads.contains(identity(thread)));
    }

    private static long identity(Thread thread) {
        return System.identityHashCode(thread);
    }

    public static List<String> descriptors(long pid) throws IOException {
        List<String> targets = new ArrayList<>();
        try (Stream<Path> links = Files.list(Path.of("/proc/" + pid + "/fd"))) {
            for (Path link : links.toList()) {
                try {
                    targets.add(Files.readSymbolicLink(link).toString());
                } catch (NoSuchFileException closedMeanwhile) {
                    // Then it is not held.
                }
            }
        }
        targets.removeIf(target -> target.matches("pipe:.*|/proc/.*|/sys/.*|.*\\.jar( \\(deleted\\))?|/dev/u?random"));
        return targets;
    }
}
