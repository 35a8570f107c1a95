package org.fabric.itest.support;

import java.io.PrintStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.support.descriptor.ClassSource;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.TestPlan;

/** What came of a {@link Suite}. With {@code fabric.verbose=true} it prints a line for every test too. */
public final class Report implements TestExecutionListener {
    /** Starts the line about each failed test. */
    public static final String FAILED = "FAILED ";

    private static final String FOREIGN_FRAME = "\\s+at (org\\.junit|org\\.assertj|java\\.base|org\\.opentest4j).*";

    private final PrintStream out;
    private final boolean verbose = Boolean.getBoolean("fabric.verbose");
    private final List<String> failures = new ArrayList<>();
    private final Tally all = new Tally();
    private Tally ofClass = new Tally();
    private long testStart;

    Report(PrintStream out) {
        this.out = out;
    }

    /** Returns whether some test ran, and none failed. */
    public boolean passed() {
        return all.passed > 0 && failures.isEmpty();
    }

    @Override
    public void executionStarted(TestIdentifier test) {
        testStart = System.nanoTime();
        if (test.getSource().orElse(null) instanceof ClassSource) {
            ofClass = new Tally();
        }
    }

    @Override
    public void executionFinished(TestIdentifier test, TestExecutionResult result) {
        boolean failed = result.getStatus() == TestExecutionResult.Status.FAILED;
        if (failed) {
            Throwable cause = result.getThrowable().orElseThrow();
            failures.add(name(test) + ": " + cause.toString().lines().limit(3).collect(Collectors.joining(" ")));
            out.println("Failure of " + name(test) + "\n" + trace(cause));
        }
        if (test.isTest() || failed) {
            all.add(result);
            ofClass.add(result);
        }
        if (test.isTest() && verbose) {
            out.printf("  %6d ms  %s%n", (System.nanoTime() - testStart) / 1_000_000, name(test));
        }
        if (test.getSource().orElse(null) instanceof ClassSource && ofClass.total() > 0) {
            out.printf("%-24s %s%n", test.getDisplayName(), ofClass);
        }
    }

    @Override
    public void testPlanExecutionFinished(TestPlan plan) {
        failures.forEach(failure -> out.println(FAILED + failure));
        out.println(
                all.total() == 0 ? FAILED + "to find a test that the selectors and an entry choose" : "In all: " + all);
    }

    @Override
    public String toString() {
        return all.toString();
    }

    private static String name(TestIdentifier test) {
        if (!(test.getSource().orElse(null) instanceof MethodSource method)) {
            return test.getDisplayName();
        }
        String name = method.getJavaClass().getSimpleName() + "#" + method.getMethodName();
        return test.getDisplayName().startsWith(method.getMethodName()) ? name : name + " " + test.getDisplayName();
    }

    private static String trace(Throwable failure) {
        StringWriter trace = new StringWriter();
        failure.printStackTrace(new PrintWriter(trace));
        return trace.toString()
                .lines()
                .filter(line -> !line.matches(FOREIGN_FRAME))
                .collect(Collectors.joining("\n"));
    }

    private static final class Tally {
        private final long start = System.nanoTime();
        private int passed;
        private int failed;
        private int skipped;

        void add(TestExecutionResult result) {
            switch (result.getStatus()) {
                case SUCCESSFUL -> passed++;
                case FAILED -> failed++;
                case ABORTED -> skipped++;
            }
        }

        int total() {
            return passed + failed + skipped;
        }

        @Override
        public String toString() {
            return "%d passed, %d failed, %d skipped, in %.1f s"
                    .formatted(passed, failed, skipped, (System.nanoTime() - start) / 1e9);
        }
    }
}
