package org.fabric.itest.verbs;

import static java.util.concurrent.TimeUnit.HOURS;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.BufferedReader;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.fabric.itest.support.Report;
import org.fabric.itest.support.Rig;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Everything that needs a verbs device, in one boot of the guest. {@code -Dfabric.roce=SELECTORS} chooses less. */
class RoceIT {
    private static final int LAST_LINES = 20;

    private volatile Process suite;

    @Test
    @Timeout(value = 2, unit = HOURS) // Each of its tests has a limit of its own, and so has the guest.
    void suitesAndDeviceTestsPassOnSoftRoce() throws Exception {
        Stream.of("qemu-system-x86_64", "busybox", "cpio", "cc").forEach(Rig::program);
        suite = start();
        List<String> lines = new ArrayList<>();
        try (BufferedReader output = suite.inputReader()) {
            output.lines().forEach(line -> {
                System.out.println("roce: " + line);
                lines.add(line);
            });
        }
        assertEquals(0, suite.waitFor(), () -> explain(lines));
    }

    @AfterEach
    void stopTheGuest() {
        if (suite != null) {
            suite.descendants().forEach(ProcessHandle::destroy);
            suite.destroy();
        }
    }

    private static Process start() throws IOException {
        List<String> command = new ArrayList<>();
        command.add(Rig.root().resolve("org.fabric.itest/rigs/roce/suite").toString());
        command.add("-Dfabric.brief=" + !Boolean.getBoolean("fabric.soak"));
        Stream.of("fabric.seed", "fabric.type", "fabric.scale", "fabric.verbose")
                .filter(name -> System.getProperty(name) != null)
                .forEach(name -> command.add("-D" + name + "=" + System.getProperty(name)));
        Stream.of(System.getProperty("fabric.roce", "").split(","))
                .filter(selector -> !selector.isEmpty())
                .forEach(command::add);
        ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true);
        builder.environment().put("CLASSPATH", System.getProperty("java.class.path"));
        builder.environment().put("JAVA_HOME", System.getProperty("java.home"));
        return builder.start();
    }

    /** Returns the failures or, if the run did not come so far, its last words. */
    private static String explain(List<String> lines) {
        List<String> failures =
                lines.stream().filter(line -> line.startsWith(Report.FAILED)).toList();
        Stream<String> told =
                failures.isEmpty() ? lines.stream().skip(Math.max(0, lines.size() - LAST_LINES)) : failures.stream();
        return told.collect(Collectors.joining("\n", "in the guest:\n", "\n"));
    }
}
