package org.fabric.shell.deploy;

import java.io.IOException;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds the files of a folder that have come, changed or gone. Those whose names begin with a dot do not count. */
final class FolderScanner {
    /** The change time also moves when a file is made readable, or is overwritten by {@code cp -p}. */
    private static final String STAMP = "unix:ino,size,ctime";

    private final Path folder;
    private Map<Path, Map<String, Object>> reported = Map.of();
    private @Nullable Map<Path, Map<String, Object>> lastSeen;

    FolderScanner(Path folder) {
        this.folder = folder;
    }

    /**
     * Returns the files that differ from when they were last returned, sorted. After the first scan, changes wait until
     * two scans in a row agree, so that a copy in progress is not taken for its result.
     */
    List<Path> scan() throws IOException {
        Map<Path, Map<String, Object>> now = list();
        boolean settled = lastSeen == null || lastSeen.equals(now);
        lastSeen = now;
        if (!settled) {
            return List.of();
        }
        Map<Path, Map<String, Object>> before = reported;
        reported = now;
        return Stream.concat(before.keySet().stream(), now.keySet().stream())
                .filter(file -> !Objects.equals(before.get(file), now.get(file)))
                .distinct()
                .sorted()
                .toList();
    }

    static boolean isGone(Path file) {
        return !Files.exists(file, LinkOption.NOFOLLOW_LINKS);
    }

    private Map<Path, Map<String, Object>> list() throws IOException {
        Map<Path, Map<String, Object>> stamps = new HashMap<>();
        try (DirectoryStream<Path> files = Files.newDirectoryStream(folder, "[!.]*")) {
            files.forEach(file -> stamps.put(file, stamp(file)));
        } catch (NoSuchFileException e) {
            return Map.of();
        } catch (DirectoryIteratorException e) {
            throw new IOException(e);
        }
        return stamps;
    }

    /** Is empty for what cannot take effect anyway, such as a log or a dead link, so that it never delays the rest. */
    private static Map<String, Object> stamp(Path file) {
        try {
            return DeployedBundles.takes(file) || Configurations.takes(file)
                    ? Files.readAttributes(file, STAMP)
                    : Map.of();
        } catch (IOException e) {
            return Map.of();
        }
    }
}
