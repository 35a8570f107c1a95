package org.fabric.nio.shm;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Map;
import java.util.Set;

/** A directory that only this process's user can enter, in a place where any user could have made one of that name. */
public final class PrivateDirectory {
    private static final Set<PosixFilePermission> PRIVATE = PosixFilePermissions.fromString("rwx------");

    private final int user;
    private final Path path;

    /** In the directory's name, {@code %u} stands for the user's id. */
    public PrivateDirectory(String template) throws IOException {
        user = (Integer) Files.getAttribute(Path.of("/proc/self"), "unix:uid");
        path = Path.of(template.replace("%u", Integer.toUnsignedString(user)));
    }

    /** Returns the path, at which there may be nothing, or another user's directory. */
    public Path path() {
        return path;
    }

    /** Makes the directory if it is missing, and returns it if it is private. */
    public Path enter() throws IOException {
        if (!path.toFile().exists()) {
            Files.createDirectories(path, PosixFilePermissions.asFileAttribute(PRIVATE));
        }
        Map<String, Object> found =
                Files.readAttributes(path, "unix:uid,permissions,isDirectory", LinkOption.NOFOLLOW_LINKS);
        if (!found.equals(Map.of("uid", user, "permissions", PRIVATE, "isDirectory", true))) {
            throw new IOException(path + " is not a directory of this user with mode 700");
        }
        return path;
    }
}
