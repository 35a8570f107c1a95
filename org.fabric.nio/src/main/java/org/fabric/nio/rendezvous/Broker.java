package org.fabric.nio.rendezvous;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.math.BigInteger;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.InterfaceAddress;
import java.net.NetworkInterface;
import java.net.Socket;
import java.net.SocketException;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.channels.spi.SelectorProvider;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.fabric.nio.loop.EventLoop;
import org.fabric.nio.stream.Connection;
import org.jspecify.annotations.Nullable;

/** Finds the listeners that have the fabric, and keeps this process's session with each. Thread-safe. */
public final class Broker implements AutoCloseable {
    public static final String URGENT_DATA = "it takes urgent data inline";

    static final String ORDINARY_PEER = "the peer has no fabric, or is of another user or network namespace";
    static final String NO_NETWORK = "the peer is on another host, and this one has neither efa nor verbs";

    /** A server on another host that had no fabric is not asked again for this long. */
    private static final long FORGET_MILLIS = 120_000;

    private final SelectorProvider jdk;
    private final EventLoop loop;
    private final Carriers carriers;
    private final @Nullable Directory directory;
    private final Map<String, ClientSession> local = new ConcurrentHashMap<>();
    private final Map<InetSocketAddress, ClientSession> remote = new ConcurrentHashMap<>();
    private final AtomicBoolean swept = new AtomicBoolean();
    private final Probe probe;

    /** What a client has found out before it connects. */
    public final class Dial {
        private final @Nullable ClientSession session;
        private final @Nullable String obstacle;

        /** With neither, the server may be on another host. */
        private Dial(@Nullable ClientSession session, @Nullable String obstacle) {
            this.session = session;
            this.obstacle = obstacle;
        }

        /** Claims the connection, or says why it stays on TCP. */
        public void connected(Connection connection) throws IOException {
            Socket socket = connection.tcp().socket();
            if (obstacle != null || socket.getOOBInline()) {
                connection.upgrade().explain(obstacle != null ? obstacle : URGENT_DATA);
                return;
            }
            InetSocketAddress client = (InetSocketAddress) socket.getLocalSocketAddress();
            InetSocketAddress server = (InetSocketAddress) socket.getRemoteSocketAddress();
            connection.upgrade().expectLink(true);
            connection.upgrade().holdBulk(session != null && session.ownsPort);
            loop.execute(() -> (session != null ? session : remoteSession(server)).claim(connection, client, server));
        }
    }

    /** Takes the name of the {@link Directory}. */
    public Broker(SelectorProvider jdk, EventLoop loop, Carriers carriers, String directoryName) {
        this.jdk = jdk;
        this.loop = loop;
        this.carriers = carriers;
        probe = new Probe(jdk);
        Directory found = null;
        try {
            found = new Directory(jdk, directoryName);
        } catch (IOException | RuntimeException e) {
            carriers.fail("it needs Linux, with /proc: " + Carriers.describe(e));
        }
        directory = found;
    }

    public Listener listener(ServerSocketChannel tcp) {
        if (directory != null && !swept.getAndSet(true)) {
            loop.execute(directory::sweep);
        }
        return new Listener(jdk, loop, carriers, probe, directory, tcp);
    }

    /** Looks for the server's fabric, without waiting. */
    public Dial dial(InetSocketAddress server) {
        String failure = carriers.failure();
        InetAddress host = server.getAddress();
        if (failure != null || host == null) {
            return new Dial(null, failure != null ? failure : ORDINARY_PEER);
        }
        try {
            ClientSession session = localSession(requireNonNull(directory), host, server.getPort());
            if (session != null) {
                return new Dial(session, session.failure());
            }
            if (host.isLoopbackAddress() || host.isAnyLocalAddress()) {
                return new Dial(null, ORDINARY_PEER);
            }
            if (!carriers.mayReachOtherHosts()) {
                return new Dial(null, NO_NETWORK);
            }
            loop.start();
            session = remote.get(server);
            return new Dial(null, session == null ? null : session.failure());
        } catch (IOException | RuntimeException e) {
            return new Dial(null, "the listener cannot be reached beside TCP: " + Carriers.describe(e));
        }
    }

    private @Nullable ClientSession localSession(Directory names, InetAddress host, int port) throws IOException {
        String name = names.name(host, port);
        long stamp = Directory.stamp(name);
        if (stamp == 0) {
            name = names.name(null, port);
            stamp = Directory.stamp(name);
            if (stamp == 0 || !isOwn(host)) {
                return null;
            }
        }
        String listener = name + "@" + stamp;
        synchronized (local) {
            ClientSession session = local.get(listener);
            return session != null ? session : openLocal(names, name, listener, Directory.isShared(stamp));
        }
    }

    @SuppressWarnings(
            "FutureReturnValueIgnored") // The session waits for the start, once the server has made its offer.
    private @Nullable ClientSession openLocal(Directory names, String name, String listener, boolean shared)
            throws IOException {
        loop.start();
        SocketChannel channel = names.connect(name);
        if (channel == null) {
            return null;
        }
        ClientSession session = new ClientSession(loop, carriers, true, !shared, probe, s -> local.remove(listener, s));
        local.put(listener, session);
        carriers.providers();
        loop.execute(() -> session.start(channel));
        return session;
    }

    private ClientSession remoteSession(InetSocketAddress server) {
        return remote.computeIfAbsent(server, unused -> {
            ClientSession session =
                    new ClientSession(loop, carriers, false, false, probe, s -> remote.remove(server, s));
            loop.execute(() -> dialSidePort(server, session));
            loop.schedule(FORGET_MILLIS, () -> {
                if (!session.isAttached()) {
                    remote.remove(server, session);
                }
            });
            return session;
        });
    }

    private void dialSidePort(InetSocketAddress server, ClientSession session) {
        if (!isNearby(server.getAddress())) {
            session.fail("the server's address is neither private nor on one of this host's subnets");
            return;
        }
        session.when(carriers.providers(), providers -> {
            if (carriers.mayReachOtherHosts()) {
                new SideDialer(jdk, loop, server, session).start();
            } else {
                session.fail(Objects.requireNonNullElse(carriers.failure(), NO_NETWORK));
            }
        });
    }

    private static boolean isOwn(InetAddress host) throws SocketException {
        return host.isLoopbackAddress() || host.isAnyLocalAddress() || NetworkInterface.getByInetAddress(host) != null;
    }

    /** No fabric reaches across the Internet, so the side ports of its hosts are left alone. */
    private static boolean isNearby(InetAddress host) {
        try {
            return host.isSiteLocalAddress()
                    || NetworkInterface.networkInterfaces()
                            .flatMap(each -> each.getInterfaceAddresses().stream())
                            .anyMatch(own -> sharesPrefix(own, host));
        } catch (SocketException e) {
            return false;
        }
    }

    private static boolean sharesPrefix(InterfaceAddress own, InetAddress host) {
        byte[] ours = own.getAddress().getAddress();
        byte[] theirs = host.getAddress();
        return ours.length == theirs.length
                && new BigInteger(1, ours).xor(new BigInteger(1, theirs)).bitLength()
                        <= ours.length * Byte.SIZE - own.getNetworkPrefixLength();
    }

    @Override
    public void close() {
        carriers.close();
        loop.execute(() -> {
            Stream.concat(local.values().stream(), remote.values().stream())
                    .toList()
                    .forEach(session -> session.close("the provider is closed"));
            EventLoop.discard(probe);
        });
    }
}
