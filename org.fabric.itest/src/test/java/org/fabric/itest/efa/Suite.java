package org.fabric.itest.efa;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.platform.engine.discovery.ClassNameFilter.includeClassNamePatterns;
import static org.junit.platform.engine.discovery.DiscoverySelectors.selectPackage;

import java.io.PrintWriter;
import java.time.Duration;
import org.fabric.itest.faults.Script;
import org.fabric.itest.support.ChildJvm;
import org.fabric.itest.support.Parent;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import org.junit.platform.launcher.listeners.SummaryGeneratingListener;
import org.junit.platform.launcher.listeners.TestExecutionSummary;

/** Runs other tests in a child, where they find the emulated device. */
final class Suite {
    private static final int STACK_LINES = 12;

    private Suite() {}

    /** Runs the classes of a package of {@code org.fabric.itest} whose simple names match, and fails unless all pass. */
    static void run(ChildJvm.Builder host, String area, String classes) throws Exception {
        Script script = () -> launch("org.fabric.itest." + area, classes);
        ChildJvm child = script.start(host);
        // The calling test's own time limit ends the wait.
        String summary = child.receive(Duration.ofDays(1));
        System.out.println(area + ": " + summary);
        assertThat(child.awaitExit()).as(summary).isZero();
        assertThat(child.output()).doesNotContain(Network.COMPLAINT);
        child.output().lines().filter(line -> line.startsWith("Skipped:")).forEach(System.err::println);
    }

    private static void launch(String packageName, String classes) {
        String timeLimit = Long.getLong("fabric.timeout.seconds", 60) + " s";
        SummaryGeneratingListener listener = new SummaryGeneratingListener();
        LauncherFactory.create()
                .execute(
                        LauncherDiscoveryRequestBuilder.request()
                                .selectors(selectPackage(packageName))
                                .filters(includeClassNamePatterns(".*\\.(" + classes + ")"))
                                .configurationParameter("junit.jupiter.execution.timeout.default", timeLimit)
                                .configurationParameter(
                                        "junit.jupiter.execution.timeout.thread.mode.default", "SEPARATE_THREAD")
                                .build(),
                        listener);
        TestExecutionSummary summary = listener.getSummary();
        summary.printFailuresTo(new PrintWriter(System.err, true, UTF_8), STACK_LINES);
        Parent.send("%d passed, %d failed, %d skipped, in %d s"
                .formatted(
                        summary.getTestsSucceededCount(),
                        summary.getTotalFailureCount(),
                        summary.getTestsAbortedCount(),
                        (summary.getTimeFinished() - summary.getTimeStarted()) / 1000));
        assertThat(summary.getTotalFailureCount()).as("failed tests").isZero();
        assertThat(summary.getTestsSucceededCount()).as("passed tests").isPositive();
    }
}
