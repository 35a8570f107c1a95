package org.fabric.prov.shm;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.locks.LockSupport;
import org.fabric.api.Address;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.util.libc.Errno;
import org.fabric.util.libc.Libc;
import org.fabric.util.libc.NativeFile;
import org.fabric.util.libc.UnixSockets;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Where the endpoints of one user find each other. An address, of any format, is hashed to a stem that names two files:
 * a socket and a {@link Card}. Whoever holds the card's lock owns both, and the kernel frees the lock when its holder
 * dies, so no liveness depends on a process id.
 */
final class NameDirectory {
    private static final Logger LOG = LoggerFactory.getLogger(NameDirectory.class);
    private static final String CARD = ".card";
    private static final String SOCKET = ".sock";
    private static final Set<PosixFilePermission> PRIVATE = PosixFilePermissions.fromString("rwx------");

    // A sweep or a rival holds a free name's lock for a moment.
    private static final int CLAIM_ATTEMPTS = 200;
    private static final long CLAIM_PAUSE_NANOS = 1_000_000;

    private final Path directory;

    NameDirectory(Path directory) {
        this.directory = directory;
        if (!UnixSockets.fits(directory.resolve(new UUID(0, 0) + SOCKET))) {
            throw FabricException.invalid(
                    "%s='%s' is too long: with a name in it, a socket's path can have %d bytes",
                    ShmSettings.DIRECTORY, directory, UnixSockets.MAX_PATH);
        }
    }

    /**
     * Takes an address, replacing what a dead owner has left.
     *
     * @throws FabricException if a live endpoint has it
     */
    Claim claim(Address address) {
        prepare();
        for (int attempt = 0; attempt < CLAIM_ATTEMPTS; attempt++) {
            Claim claim = tryClaim(stem(address));
            if (claim != null) {
                return claim;
            }
            if (isListening(address)) {
                break;
            }
            LockSupport.parkNanos(CLAIM_PAUSE_NANOS);
        }
        throw new FabricException(
                ErrorCode.ADDRESS_IN_USE,
                "the address " + address + " is in use by a live endpoint; close that one or choose another name");
    }

    /** Removes the files of endpoints whose process has died. */
    void sweep() {
        prepare();
        try (DirectoryStream<Path> cards = Files.newDirectoryStream(directory, "*" + CARD)) {
            for (Path card : cards) {
                String name = card.getFileName().toString();
                Claim stale = tryClaim(name.substring(0, name.length() - CARD.length()));
                if (stale != null) {
                    stale.close();
                }
            }
        } catch (IOException | DirectoryIteratorException | FabricException e) {
            LOG.info("Stale names may remain in {}: {}", directory, e.toString());
        }
    }

    /** Returns the card at an address, if there is one. Its endpoint may have died. */
    @Nullable
    Card card(Address address) {
        return read(directory.resolve(stem(address) + CARD));
    }

    Path socket(Address address) {
        return directory.resolve(stem(address) + SOCKET);
    }

    boolean isListening(Address address) {
        int socket = UnixSockets.connect(socket(address));
        if (socket >= 0) {
            Libc.close(socket);
        }
        return socket >= 0 || socket == -Errno.EAGAIN;
    }

    @Override
    public String toString() {
        return directory.toString();
    }

    private @Nullable Claim tryClaim(String stem) {
        Path path = directory.resolve(stem + CARD);
        NativeFile file = NativeFile.openOrCreate(path);
        Claim claim = null;
        try {
            if (file.tryLock()) {
                Card card = new Card(Segment.VERSION, Libc.random());
                file.write(card.toBytes());
                // The last owner may have removed the file between our open and our lock; then it names nothing.
                Card found = read(path);
                if (found != null && found.incarnation() == card.incarnation()) {
                    claim = new Claim(file, path, directory.resolve(stem + SOCKET), card.incarnation());
                    delete(claim.socket());
                }
            }
            return claim;
        } finally {
            if (claim == null) {
                file.close();
            }
        }
    }

    private static @Nullable Card read(Path path) {
        try (NativeFile file = NativeFile.open(path)) {
            return Card.parse(file.read(Card.SIZE));
        } catch (FabricException e) {
            if (e.code() == ErrorCode.NOT_FOUND) {
                return null;
            }
            throw e;
        }
    }

    private void prepare() {
        try {
            if (!Files.exists(directory, LinkOption.NOFOLLOW_LINKS)) {
                Files.createDirectories(directory, PosixFilePermissions.asFileAttribute(PRIVATE));
            }
            Map<String, Object> found =
                    Files.readAttributes(directory, "unix:uid,permissions,isDirectory", LinkOption.NOFOLLOW_LINKS);
            if (!found.equals(Map.of("uid", Libc.userId(), "permissions", PRIVATE, "isDirectory", true))) {
                throw new FabricException(
                        ErrorCode.ACCESS_DENIED,
                        directory + " must be a directory, not a link, of user " + Libc.userId()
                                + " with mode 700; mend it or set " + ShmSettings.DIRECTORY);
            }
        } catch (IOException e) {
            throw new FabricException(
                    ErrorCode.IO_ERROR,
                    "cannot use " + directory + " (" + e + "); set " + ShmSettings.DIRECTORY + " to a writable place",
                    e);
        }
    }

    private static String stem(Address address) {
        return UUID.nameUUIDFromBytes(address.toString().getBytes(StandardCharsets.US_ASCII))
                .toString();
    }

    private static void delete(Path path) {
        try {
            Files.deleteIfExists(path);
        } catch (IOException e) {
            LOG.warn("Cannot remove {}: {}", path, e.toString());
        }
    }

    /** The ownership of an address. Its socket's path is free to listen at. */
    record Claim(NativeFile lock, Path card, Path socket, long incarnation) {
        void close() {
            delete(socket);
            delete(card);
            lock.close();
        }
    }
}
