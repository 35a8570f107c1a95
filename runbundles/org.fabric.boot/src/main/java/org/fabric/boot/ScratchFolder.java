package org.fabric.boot;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.stream.Stream;

/**
 * The temporary folder of one run. The run holds a lock on a file in it, so that a later run can tell the folder of a
 * process that was killed, and delete it.
 */
final class ScratchFolder {
    private static final String PREFIX = "fabric-framework";
    private static final String LOCK = "lock";

    private final Path path;
    private final FileChannel lock;

    ScratchFolder() throws IOException {
        path = Files.createTempDirectory(PREFIX).toAbsolutePath();
        deleteAbandoned();
        // Under its final name it is never free while this run lives.
        Path pending = path.resolve(LOCK + ".new");
        lock = FileChannel.open(pending, CREATE_NEW, WRITE);
        try {
            lock.lock();
            Files.move(pending, path.resolve(LOCK));
        } catch (IOException e) {
            lock.close(); // This file system has no locks, so no other run will touch the folder.
        }
    }

    Path resolve(String name) {
        return path.resolve(name);
    }

    void delete() {
        try (lock) {
            deleteTree(path);
        } catch (IOException | UncheckedIOException e) {
            // A cleaner of the temporary directory has come first.
        }
    }

    private void deleteAbandoned() {
        try (DirectoryStream<Path> folders = Files.newDirectoryStream(path.getParent(), PREFIX + "[0-9]*")) {
            folders.forEach(this::deleteIfAbandoned);
        } catch (IOException e) {
            // The temporary directory may be one that can be written and not listed.
        }
    }

    private void deleteIfAbandoned(Path folder) {
        try {
            if (Files.isDirectory(folder, NOFOLLOW_LINKS)
                    && Files.getOwner(folder, NOFOLLOW_LINKS).equals(Files.getOwner(path))) {
                try (FileChannel file = FileChannel.open(folder.resolve(LOCK), WRITE)) {
                    if (file.tryLock() != null) {
                        deleteTree(folder);
                    }
                }
            }
        } catch (IOException | UncheckedIOException e) {
            // Its run is just starting or ending.
        }
    }

    private static void deleteTree(Path folder) throws IOException {
        try (Stream<Path> files = Files.walk(folder)) {
            files.sorted(Comparator.reverseOrder())
                    .forEach(file -> file.toFile().delete());
        }
    }
}
