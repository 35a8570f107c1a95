package org.fabric.nio.rendezvous;

import java.io.File;
import java.io.IOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.StandardSocketOptions;
import java.nio.channels.SelectionKey;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.channels.spi.SelectorProvider;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.fabric.nio.loop.EventLoop;
import org.fabric.nio.stream.Connection;
import org.jspecify.annotations.Nullable;

/**
 * Makes a listening socket known to clients that have the fabric: on this host in the {@link Directory}, and to others on a
 * {@link SidePort}. A client on this host opens its session before it connects. So while there is none, an accepted
 * connection is known at once to be an ordinary one.
 */
public final class Listener {
    private static final long RETRY_MILLIS = 1000;
    private static final int MAX_SESSIONS = 4096;

    private final SelectorProvider jdk;
    private final EventLoop loop;
    private final Carriers carriers;
    private final Probe probe;
    private final @Nullable Directory directory;
    private final ServerSocketChannel tcp;
    private final Candidates candidates;
    private final Set<ServerSession> sessions = new HashSet<>();
    private final Set<ServerSession> usefulLocalSessions = new HashSet<>();
    private @Nullable ServerSocketChannel local;
    private @Nullable String name;
    private @Nullable SidePort sidePort;
    private String reason = Broker.ORDINARY_PEER;
    private boolean closed;

    Listener(
            SelectorProvider jdk,
            EventLoop loop,
            Carriers carriers,
            Probe probe,
            @Nullable Directory directory,
            ServerSocketChannel tcp) {
        this.jdk = jdk;
        this.loop = loop;
        this.carriers = carriers;
        this.probe = probe;
        this.directory = directory;
        this.tcp = tcp;
        candidates = new Candidates(loop);
    }

    /** Starts once the socket is bound. Whatever fails here only keeps connections on TCP. */
    @SuppressWarnings("FutureReturnValueIgnored") // The start reports its own failure.
    public synchronized void advertise() {
        if (closed || directory == null || carriers.failure() != null) {
            return;
        }
        try {
            InetSocketAddress address = (InetSocketAddress) tcp.getLocalAddress();
            loop.start();
            carriers.providers().thenRunAsync(() -> fabricStarted(address), loop);
            String wanted = directory.name(address.getAddress(), address.getPort());
            local = directory.listen(wanted, tcp.getOption(StandardSocketOptions.SO_REUSEPORT));
            name = wanted;
            loop.register(local, SelectionKey.OP_ACCEPT, this::serve);
        } catch (IOException | RuntimeException e) {
            reason = "clients on this host cannot find the listener: " + Carriers.describe(e);
            withdrawName();
            // The name is taken if listeners share a port, and then the first of them has it.
            if (!(e instanceof BindException) && tcp.isOpen()) {
                carriers.warn(reason + "; see FI_SHM_DIR");
            }
        }
    }

    private synchronized void fabricStarted(InetSocketAddress address) {
        if (closed) {
            return;
        }
        if (carriers.failure() != null) {
            withdrawName();
        } else if (carriers.mayReachOtherHosts() && !address.getAddress().isLoopbackAddress()) {
            try {
                sidePort = new SidePort(jdk, loop, tcp, this::startSession);
            } catch (IOException e) {
                reason = "the side port " + SidePort.of(address.getPort()) + " cannot open: " + Carriers.describe(e);
            }
        }
    }

    /** Decides whether a connection that was just accepted is a candidate for a link. */
    public void accepted(Connection connection) throws IOException {
        Socket socket = connection.tcp().socket();
        InetSocketAddress client = (InetSocketAddress) socket.getRemoteSocketAddress();
        InetSocketAddress server = (InetSocketAddress) socket.getLocalSocketAddress();
        String obstacle = obstacle(client.getAddress(), server.getAddress());
        if (obstacle != null) {
            connection.upgrade().explain(obstacle);
        } else {
            connection.upgrade().expectLink(false);
            candidates.add(Negotiation.addresses(client, server), connection);
        }
    }

    private synchronized @Nullable String obstacle(InetAddress client, InetAddress server) {
        String failure = carriers.failure();
        if (failure != null) {
            return failure;
        }
        boolean loopback = client.isLoopbackAddress();
        if (!loopback
                && (sidePort != null || (local != null && !carriers.providers().isDone()))) {
            return null;
        }
        if (!loopback && !client.equals(server)) {
            return carriers.mayReachOtherHosts() ? reason : Broker.NO_NETWORK;
        }
        if (usefulLocalSessions.isEmpty()) {
            acceptSessions();
        }
        return usefulLocalSessions.isEmpty() ? reason : null;
    }

    private synchronized void serve(SelectionKey key) {
        if (!acceptSessions()) {
            key.interestOps(0);
            loop.schedule(RETRY_MILLIS, () -> key.interestOps(SelectionKey.OP_ACCEPT));
        }
    }

    /** Returns false if descriptors have run out. */
    private boolean acceptSessions() {
        try {
            for (SocketChannel channel; local != null && (channel = local.accept()) != null; ) {
                channel.configureBlocking(false);
                startSession(channel, null);
            }
            return true;
        } catch (IOException e) {
            return false;
        }
    }

    private synchronized void startSession(SocketChannel channel, @Nullable InetAddress remoteHost) {
        if (closed || sessions.size() >= MAX_SESSIONS) {
            EventLoop.discard(channel);
            return;
        }
        ServerSession session = new ServerSession(loop, carriers, probe, candidates, remoteHost, this::sessionFailed);
        sessions.add(session);
        if (remoteHost == null) {
            usefulLocalSessions.add(session);
        }
        loop.execute(() -> session.start(channel));
    }

    private synchronized void sessionFailed(ServerSession session) {
        usefulLocalSessions.remove(session);
        if (session.isLost()) {
            sessions.remove(session);
        }
    }

    /** Stops being found. The connections that were accepted still get their links. */
    public synchronized void close() {
        closed = true;
        withdrawName();
        if (sidePort != null) {
            sidePort.close();
        }
        if (!sessions.isEmpty()) {
            loop.execute(() -> {
                openSessions().forEach(session -> session.send(SideChannel.Verb.RETIRED, 0, ""));
                loop.schedule(RETRY_MILLIS, this::closeIdleSessions);
            });
        }
    }

    private void closeIdleSessions() {
        for (ServerSession session : openSessions()) {
            if (candidates.isEmpty() && session.negotiations.isEmpty()) {
                session.close("the listener has closed");
            }
        }
        if (!openSessions().isEmpty()) {
            loop.schedule(RETRY_MILLIS, this::closeIdleSessions);
        }
    }

    private synchronized List<ServerSession> openSessions() {
        return List.copyOf(sessions);
    }

    private void withdrawName() {
        if (name != null) {
            new File(name).delete();
        }
        EventLoop.discard(local);
        name = null;
        local = null;
        loop.wakeup();
    }
}
