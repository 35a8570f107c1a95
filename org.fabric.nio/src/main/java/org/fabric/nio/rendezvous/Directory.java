package org.fabric.nio.rendezvous;

import java.io.File;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.channels.spi.SelectorProvider;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import org.fabric.nio.loop.EventLoop;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Where the listeners of one user on one host can be found: each has a UNIX-domain socket, named after its network
 * namespace, address and port. The directory is that of the shm provider, and only its owner can enter it.
 */
final class Directory {
    private static final Logger LOG = LoggerFactory.getLogger(Directory.class);
    private static final Set<PosixFilePermission> PRIVATE = PosixFilePermissions.fromString("rwx------");
    private static final int BACKLOG = 4096;

    private static final long DATED_AHEAD_MILLIS = TimeUnit.DAYS.toMillis(3650);

    private final SelectorProvider jdk;
    private final int user;
    private final Path directory;
    private final String prefix;

    /** In the directory's name, {@code %u} stands for the user's id. */
    Directory(SelectorProvider jdk, String template) throws IOException {
        this.jdk = jdk;
        user = (Integer) Files.getAttribute(Path.of("/proc/self"), "unix:uid");
        directory = Path.of(template.replace("%u", Integer.toUnsignedString(user)));
        prefix = directory + "/nio-" + Files.getAttribute(Path.of("/proc/self/ns/net"), "unix:ino") + "-";
    }

    /** Returns the name of a listener at this address, or at every address if that is null. */
    @SuppressWarnings("UnnecessaryStringBuilder")
    String name(@Nullable InetAddress address, int port) {
        int host = address == null || address.isAnyLocalAddress() ? 0 : address.hashCode();
        // A concatenation would take the JDK tens of milliseconds to link, in the first connect of every program.
        return new StringBuilder(prefix)
                .append(Integer.toHexString(host))
                .append('-')
                .append(port)
                .toString();
    }

    /**
     * Returns what tells the listener at a name from its predecessors, or 0 if there is none. This is all that a connection
     * to an ordinary peer on this host pays, so it throws no exception.
     */
    static long stamp(String name) {
        return new File(name).lastModified();
    }

    /** Returns whether the listener with this stamp may share its port with others, which may have no fabric. */
    static boolean isShared(long stamp) {
        return stamp / 1000 % 2 == 1;
    }

    /** Returns a non-blocking channel to a listener, or null if its process has ended. */
    @Nullable
    SocketChannel connect(String name) throws IOException {
        checkPrivate();
        SocketChannel channel = jdk.openSocketChannel(StandardProtocolFamily.UNIX);
        try {
            channel.configureBlocking(false);
            if (!channel.connect(UnixDomainSocketAddress.of(name))) {
                throw new IOException("the listener has too many callers waiting");
            }
            return channel;
        } catch (ConnectException stale) {
            Files.deleteIfExists(Path.of(name));
            return null;
        } catch (IOException e) {
            channel.close();
            throw e;
        }
    }

    /** Returns a non-blocking channel that listens at a name, which a dead process may have left behind. */
    ServerSocketChannel listen(String name, boolean shared) throws IOException {
        Files.createDirectories(directory, PosixFilePermissions.asFileAttribute(PRIVATE));
        checkPrivate();
        if (stamp(name) != 0) {
            EventLoop.discard(connect(name));
        }
        ServerSocketChannel channel = jdk.openServerSocketChannel(StandardProtocolFamily.UNIX);
        try {
            channel.bind(UnixDomainSocketAddress.of(name), BACKLOG).configureBlocking(false);
            // A random time, years ahead, is the stamp. It also keeps cleaners of /tmp away.
            long ahead = ThreadLocalRandom.current().nextLong(DATED_AHEAD_MILLIS, 2 * DATED_AHEAD_MILLIS);
            long stamp = System.currentTimeMillis() + ahead;
            new File(name).setLastModified(isShared(stamp) == shared ? stamp : stamp + 1000);
            return channel;
        } catch (IOException e) {
            channel.close();
            throw e;
        }
    }

    /** Removes the names that dead processes have left. */
    void sweep() {
        try (DirectoryStream<Path> names = Files.newDirectoryStream(directory, "nio-*")) {
            for (Path name : names) {
                // One without its stamp may be between its bind and its listen.
                if (stamp(name.toString()) > System.currentTimeMillis()) {
                    EventLoop.discard(connect(name.toString()));
                }
            }
        } catch (IOException | DirectoryIteratorException e) {
            LOG.debug("Stale names may remain in {}", directory, e);
        }
    }

    private void checkPrivate() throws IOException {
        Map<String, Object> found =
                Files.readAttributes(directory, "unix:uid,permissions,isDirectory", LinkOption.NOFOLLOW_LINKS);
        if (!found.equals(Map.of("uid", user, "permissions", PRIVATE, "isDirectory", true))) {
            throw new IOException(directory + " is not a directory of this user with mode 700");
        }
    }
}
