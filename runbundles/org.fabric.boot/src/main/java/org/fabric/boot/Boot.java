package org.fabric.boot;

import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.jar.JarFile;

/**
 * The distribution's main class, which prepares the JVM for bnd's launcher and then runs it. It is loaded before the
 * framework's classes can be, and so uses the JDK alone.
 */
public final class Boot {
    private static final String LAUNCHER = "aQute.launcher.Launcher";

    private static volatile Runnable stopBundles = () -> {};

    private Boot() {}

    /** Ends the JVM with the status of the command. */
    public static void main(String[] arguments) throws ReflectiveOperationException {
        useAsciiDigits();
        ClassLoader loader;
        try {
            ScratchFolder folder = new ScratchFolder();
            Runtime.getRuntime().addShutdownHook(new Thread(() -> cleanUp(folder), "fabric-stop"));
            // If bnd's launcher chose the folder, its own hook would delete it under the bundles that are stopping.
            System.setProperty("launch.storage.dir", folder.resolve("storage").toString());
            loader = unpackRunPath(folder);
        } catch (IOException e) {
            System.err.println("fabric: cannot write to the temporary directory (" + e
                    + "); name another with JAVA_OPTS=-Djava.io.tmpdir=DIR");
            System.exit(1);
            return;
        }
        loader.loadClass(LAUNCHER).getMethod("main", String[].class).invoke(null, (Object) arguments);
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

    /** Returns a loader of the jars within ours that hold the framework, its launcher and the logger. */
    private static ClassLoader unpackRunPath(ScratchFolder folder) throws IOException {
        List<URL> copies = new ArrayList<>();
        try (JarFile jar = new JarFile(System.getProperty("java.class.path"))) {
            for (String name : jar.getManifest()
                    .getMainAttributes()
                    .getValue("Embedded-Runpath")
                    .split(",", -1)) {
                Path copy = folder.resolve(name.replace('/', '-'));
                try (InputStream content = jar.getInputStream(jar.getEntry(name))) {
                    Files.copy(content, copy);
                }
                copies.add(copy.toUri().toURL());
            }
        }
        return new URLClassLoader(copies.toArray(URL[]::new), Boot.class.getClassLoader());
    }

    private static void cleanUp(ScratchFolder folder) {
        try {
            stopBundles.run();
        } finally {
            folder.delete();
        }
    }
}
