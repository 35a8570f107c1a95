package org.fabric.boot;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.Locale;
import java.util.stream.Stream;

/**
 * The distribution's main class, which prepares the JVM for bnd's launcher and then runs it. It is loaded before the
 * framework's classes can be, and so uses the JDK alone.
 */
public final class Boot {
    private static final String LAUNCHER = "aQute.launcher.pre.EmbeddedLauncher";

    private static volatile Runnable stopBundles = () -> {};

    private Boot() {}

    /** Ends the JVM with the status of the command. */
    public static void main(String[] arguments) throws ReflectiveOperationException {
        useAsciiDigits();
        try {
            makeStorage();
        } catch (IOException e) {
            System.err.println("fabric: cannot write to the temporary directory (" + e
                    + "); name another with JAVA_OPTS=-Djava.io.tmpdir=DIR");
            System.exit(1);
        }
        Class.forName(LAUNCHER).getMethod("main", String[].class).invoke(null, (Object) arguments);
    }

    /** Sets what runs when the JVM ends, while the framework still has its files. */
    public static void onExit(Runnable action) {
        stopBundles = action;
    }

    /** Felix formats the Java version with the default locale's digits, and then parses it as ASCII. */
    private static void useAsciiDigits() {
        Locale format = Locale.getDefault(Locale.Category.FORMAT);
        if (!String.format(format, "%d", 0).equals("0")) {
            Locale.setDefault(Locale.Category.FORMAT, Locale.ROOT);
        }
    }

    /** If bnd's launcher made the folder, its own shutdown hook would delete it under the bundles that are stopping. */
    private static void makeStorage() throws IOException {
        Path folder = Files.createTempDirectory("fabric-framework");
        System.setProperty("launch.storage.dir", folder.resolve("storage").toString());
        Runtime.getRuntime().addShutdownHook(new Thread(() -> cleanUp(folder), "fabric-stop"));
    }

    private static void cleanUp(Path folder) {
        try {
            stopBundles.run();
        } finally {
            try (Stream<Path> files = Files.walk(folder)) {
                files.sorted(Comparator.reverseOrder())
                        .forEach(file -> file.toFile().delete());
            } catch (IOException e) {
                System.err.println("fabric: cannot delete " + folder + ": " + e);
            }
        }
    }
}
