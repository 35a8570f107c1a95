package org.fabric.itest.support;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;
import static java.util.stream.Collectors.joining;

import java.io.File;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.jar.JarFile;
import java.util.stream.Stream;
import org.junit.platform.launcher.LauncherSession;
import org.junit.platform.launcher.LauncherSessionListener;

/**
 * Writes the class data archive that {@code fabric.archive} names before the first test, and has child JVMs use it. That nearly halves
 * the start of each, but takes too long to pay in a quick run.
 */
public final class ClassArchive implements LauncherSessionListener {
    @Override
    public void launcherSessionOpened(LauncherSession session) {
        String archive = System.clearProperty("fabric.archive");
        if (archive == null || System.getProperty("quick") != null) {
            return;
        }
        try (FileChannel turn = FileChannel.open(Path.of(archive + ".lock"), CREATE, WRITE)) {
            turn.lock();
            long written = new File(archive).lastModified();
            if (jars().anyMatch(jar -> jar.lastModified() > written)) {
                write(archive, Path.of(archive + ".list"));
            }
        } catch (IOException | InterruptedException e) {
            throw new IllegalStateException("cannot write " + archive, e);
        }
        System.setProperty(ChildJvm.ARCHIVE, archive);
    }

    /** The archive gets the classes that a few tests load, and all of ours. */
    private static void write(String archive, Path list) throws IOException, InterruptedException {
        java(
                archive,
                "-XX:DumpLoadedClassList=" + list,
                "-XX:TieredStopAtLevel=1",
                "-cp",
                System.getProperty("java.class.path"),
                Suite.class.getName(),
                "MessageIT#contextMayBeNull",
                "RmaIT#reads*",
                "CallIT#aClient*");
        List<String> classes = new ArrayList<>(Files.readAllLines(list));
        for (File ours :
                jars().filter(jar -> jar.getName().startsWith("org.fabric")).toList()) {
            try (JarFile jar = new JarFile(ours)) {
                jar.stream()
                        .filter(entry -> entry.getName().matches("org/fabric/.*\\.class"))
                        .forEach(entry -> classes.add(entry.getName().replace(".class", "")));
            }
        }
        Files.write(
                list,
                classes.stream()
                        .map(line -> line.replaceFirst(" id: .*", ""))
                        .distinct()
                        .toList());
        String classPath = jars().map(File::getPath).collect(joining(File.pathSeparator));
        java(
                archive,
                "-Xshare:dump",
                "-XX:SharedClassListFile=" + list,
                "-XX:SharedArchiveFile=" + archive,
                "-cp",
                classPath);
    }

    /** A failure here only leaves the tests slower, and they find its cause themselves. */
    private static void java(String archive, String... arguments) throws IOException, InterruptedException {
        List<String> command = new ArrayList<>(List.of(arguments));
        command.add(0, Path.of(System.getProperty("java.home"), "bin", "java").toString());
        new ProcessBuilder(command)
                .redirectErrorStream(true)
                .redirectOutput(new File(archive + ".log"))
                .start()
                .waitFor();
    }

    private static Stream<File> jars() {
        return Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
                .map(File::new)
                .filter(File::isFile);
    }
}
