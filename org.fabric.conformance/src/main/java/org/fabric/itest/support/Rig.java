package org.fabric.itest.support;

import static org.junit.jupiter.api.Assertions.fail;
import static org.junit.jupiter.api.Assumptions.abort;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.stream.Stream;

/** What a test needs beyond a JDK. Without it the test is skipped, except in CI, which must run everything. */
public final class Rig {
    private Rig() {}

    /** Unless {@code present}, skips the calling test, or fails it where {@code CI=true}. */
    public static void require(boolean present, String what) {
        if (present) {
            return;
        }
        if (Boolean.parseBoolean(System.getenv("CI"))) {
            fail("CI=true, and this test needs " + what);
        }
        // Maven counts skipped tests, but does not print their reasons.
        System.err.println("Skipped: needs " + what);
        abort("needs " + what);
    }

    /** Requires a program on {@code PATH}, and returns its file. */
    public static Path program(String name) {
        Optional<Path> found = Stream.of(
                        System.getenv().getOrDefault("PATH", "").split(File.pathSeparator))
                .map(directory -> Path.of(directory, name))
                .filter(file -> Files.isRegularFile(file) && Files.isExecutable(file))
                .findFirst();
        require(found.isPresent(), name + " on PATH");
        return found.orElseThrow();
    }

    /** Requires the C libfabric 2.6, and returns the prefix whose {@code lib} directory holds it. */
    public static Path libfabricPrefix() {
        String prefix = System.getenv("LIBFABRIC_PREFIX");
        require(
                prefix != null && Files.exists(Path.of(prefix, "lib", "libfabric.so.1")),
                "the C libfabric 2.6 as $LIBFABRIC_PREFIX/lib/libfabric.so.1");
        return Path.of(prefix);
    }

    /** The checkout that is being tested. */
    public static Path root() {
        return Path.of(System.getProperty("fabric.root"));
    }
}
