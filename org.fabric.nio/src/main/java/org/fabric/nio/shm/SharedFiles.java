package org.fabric.nio.shm;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Objects;
import java.util.concurrent.ThreadLocalRandom;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The user's directory in {@code /dev/shm}. A file has a name there only from its creation until the peer has opened it. The
 * name is the creator's process id and a random number.
 */
public final class SharedFiles {
    /** Below this much free space, rings stay small. The last of it is then shared by many, whoever has stalled. */
    static final long SCARCE = 16 << 20;

    /** A link is made only if both of its rings could grow to their full size. */
    static final long NEEDED_FOR_LINK = SCARCE + 2 * Segment.CAPACITY;

    private static final Logger LOG = LoggerFactory.getLogger(SharedFiles.class);
    private static final File ROOT = new File("/dev/shm");
    private static final Pattern NAME = Pattern.compile("(\\d{1,10})-\\p{XDigit}{1,16}");

    /** A name of this age is stale even if its process id is in use. */
    private static final long STALE_MILLIS = 600_000;

    /** A younger name may be that of a live process in another PID namespace. */
    private static final long FRESH_MILLIS = 1000;

    private final PrivateDirectory directory;

    /** Throws if {@code /dev/shm} can never hold a link. */
    public SharedFiles() throws IOException {
        directory = new PrivateDirectory(ROOT + "/fabric-nio-%u");
        long size = ROOT.getTotalSpace();
        if (!ROOT.isDirectory() || (size > 0 && size < NEEDED_FOR_LINK)) {
            throw new IOException(shortage(size));
        }
        directory.enter();
    }

    /** Returns the free bytes. A tmpfs without a limit reports a size of 0. */
    static long room() {
        long free = ROOT.getUsableSpace();
        return free == 0 && ROOT.getTotalSpace() == 0 ? Long.MAX_VALUE : free;
    }

    static String shortage(long room) {
        return ROOT + " has room for " + (room >> 20) + " MiB, and a connection needs " + (NEEDED_FOR_LINK >> 20);
    }

    /** Creates a file of zeros, of which the first bytes are reserved. */
    SharedFile create(int size, int reserved) {
        String name = ProcessHandle.current().pid() + "-"
                + Long.toHexString(ThreadLocalRandom.current().nextLong());
        try {
            return SharedFile.create(directory.enter().resolve(name).toFile(), size, reserved);
        } catch (IOException e) {
            throw new FabricException(ErrorCode.NO_MEMORY, "cannot make shared memory: " + e.getMessage(), e);
        }
    }

    /** Opens the file that a peer has named, and removes that name. */
    SharedFile attach(String name, int size) {
        if (!NAME.matcher(name).matches()) {
            throw FabricException.invalid("'%.80s' is not the name of shared memory", name);
        }
        try {
            return SharedFile.attach(directory.enter().resolve(name).toFile(), size);
        } catch (IOException e) {
            throw new FabricException(ErrorCode.NOT_FOUND, "cannot open the peer's memory: " + e.getMessage(), e);
        }
    }

    /** Removes the names that killed processes have left. To remove a live one only keeps a connection on TCP. */
    public void sweep() {
        try {
            for (File file :
                    Objects.requireNonNullElse(directory.enter().toFile().listFiles(), new File[0])) {
                Matcher name = NAME.matcher(file.getName());
                long age = System.currentTimeMillis() - file.lastModified();
                if (name.matches() && age > (hasEnded(name.group(1)) ? FRESH_MILLIS : STALE_MILLIS)) {
                    Files.deleteIfExists(file.toPath());
                }
            }
        } catch (IOException e) {
            LOG.debug("Stale names may remain in {}", directory.path(), e);
        }
    }

    /** A process that nobody has waited for still has its directory, but no program. */
    private static boolean hasEnded(String process) {
        return Files.notExists(Path.of("/proc", process, "exe"));
    }
}
