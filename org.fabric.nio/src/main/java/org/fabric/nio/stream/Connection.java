package org.fabric.nio.stream;

import java.io.IOException;
import java.net.SocketException;
import java.net.SocketOption;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.fabric.nio.link.Link;
import org.fabric.nio.loop.EventLoop;

/**
 * A TCP socket of the JDK, and the link that may take over its bytes. No method blocks while there is or may be a link:
 * the socket is then in non-blocking mode. Waiters ask {@link #kernelOps} what to select on it.
 */
public final class Connection {
    private static final int READ = SelectionKey.OP_READ;
    private static final int WRITE = SelectionKey.OP_WRITE;

    private final SocketChannel tcp;
    private final EventLoop loop;
    private final Upgrade upgrade;
    private final Inbound in;
    private final Outbound out;
    private final TcpOptions options;
    private final List<Watcher> watchers = new CopyOnWriteArrayList<>();

    /** The path and the byte counts at one moment. The reason is empty on the fabric. */
    public record Snapshot(
            String path, String reason, long tcpSent, long tcpReceived, long linkSent, long linkReceived) {}

    /** Takes the bytes that it may send on TCP while {@linkplain Upgrade#holdBulk a bulk transfer waits} for the link. */
    public Connection(SocketChannel tcp, EventLoop loop, long allowance) {
        this.tcp = tcp;
        this.loop = loop;
        options = new TcpOptions(tcp);
        upgrade = new Upgrade(tcp, loop, allowance, options, this::pokeWatchers);
        in = upgrade.in;
        out = upgrade.out;
    }

    public Upgrade upgrade() {
        return upgrade;
    }

    public SocketChannel tcp() {
        return tcp;
    }

    public long read(ByteBuffer[] targets, int offset, int length) throws IOException {
        upgrade.catchUp();
        synchronized (in) {
            checkUsable();
            return in.read(upgrade.link, targets, offset, length);
        }
    }

    public long write(ByteBuffer[] sources, int offset, int length) throws IOException {
        upgrade.catchUp();
        drain();
        if (out.hasMoved() && in.isStale()) {
            pump();
        }
        long count;
        synchronized (out) {
            checkUsable();
            count = out.write(sources, offset, length);
        }
        if (count > 0 && out.isHeld()) {
            pokeWatchers();
        }
        return count;
    }

    /** Throws as a write would if the peer has closed, and sends nothing. */
    public void probe() throws IOException {
        pump();
        Link current = upgrade.link;
        if (out.isShutDown() || (current != null && out.hasMoved() && (current.peerState() & Link.CLOSED) != 0)) {
            throw new IOException("Broken pipe");
        }
    }

    /** Counts bytes that a blocking call has moved on the TCP socket itself. */
    public void countDirect(int op, long count) {
        if (op == READ) {
            synchronized (in) {
                in.countTcp(count);
            }
        } else {
            synchronized (out) {
                out.countTcp(count);
            }
        }
    }

    public int available() throws IOException {
        pump();
        synchronized (in) {
            checkUsable();
            if (in.isShutDown()) {
                return 0;
            }
            Link current = upgrade.link;
            boolean inKernel = current == null || (!in.wantsTcp() && !in.isOnLink(current));
            long unread = in.unread(current);
            return (int) unread + (inKernel ? tcp.socket().getInputStream().available() : 0);
        }
    }

    private void checkUsable() throws IOException {
        if (upgrade.closed) {
            throw new ClosedChannelException();
        }
        if (upgrade.broken) {
            throw new SocketException("Connection reset: " + upgrade.reason);
        }
    }

    /** Returns whether the TCP socket is all there is, and ever will be. */
    public boolean isPlain() {
        return upgrade.phase == Upgrade.Phase.PLAIN && !in.hasPending();
    }

    /** Returns whether it can become ready without the kernel saying so. */
    public boolean needsPolling() {
        return upgrade.link != null || in.hasPending();
    }

    /** Returns whether an operation would go to the link, so that it is worth spinning for. */
    public boolean usesLink(int op) {
        Link current = upgrade.link;
        return current != null && (op == READ ? in.isOnLink(current) : out.hasMoved());
    }

    /** Returns what to select on the TCP socket, to wait for these operations. */
    public int kernelOps(int interest) {
        int write = out.isHeld() || out.hasMoved() ? 0 : interest & WRITE;
        if (upgrade.link == null) {
            return (interest & ~WRITE) | write;
        }
        return ((interest & (READ | WRITE)) != 0 && in.wantsTcp() ? READ : 0) | write;
    }

    /** Returns which of these operations are ready, given what the kernel has reported of {@link #kernelOps}. */
    public int readyOps(int interest, int kernelReady) {
        Link current = upgrade.link;
        if (upgrade.broken) {
            return interest & (READ | WRITE);
        }
        int ready;
        if (current == null) {
            ready = (kernelReady & ~WRITE) | (in.hasPending() ? READ : 0);
        } else {
            upgrade.catchUp();
            if ((kernelReady & READ) != 0) {
                pump();
            }
            ready = (interest & READ) != 0 && in.isReadable(current) ? READ : 0;
        }
        if ((interest & WRITE) != 0 && out.isWritable((kernelReady & WRITE) != 0)) {
            ready |= WRITE;
        }
        return ready & interest;
    }

    /** Asks the peer for a wake-up. A waiter then looks at {@link #readyOps} once more, and may sleep. */
    public void arm(int interest) {
        Link current = upgrade.link;
        if (current != null && (interest & READ) != 0) {
            current.armRead();
        }
        if (current != null && (interest & WRITE) != 0) {
            current.armWrite();
        }
    }

    /** Takes the marker, wake-ups and news of a death from the TCP socket. */
    public void pump() {
        synchronized (in) {
            Link current = upgrade.link;
            if (current != null && !upgrade.closed) {
                in.pump(current);
            }
        }
    }

    private void drain() {
        Link current = upgrade.link;
        if (current != null && in.isDraining(current)) {
            synchronized (in) {
                if (!upgrade.closed) {
                    in.drain(current);
                }
            }
        }
    }

    public void watch(Watcher watcher) {
        watchers.add(watcher);
    }

    public void unwatch(Watcher watcher) {
        watchers.remove(watcher);
    }

    public void pokeWatchers() {
        for (Watcher watcher : watchers) {
            watcher.poke();
        }
    }

    public <T> void setOption(SocketOption<T> name, T value) throws IOException {
        options.set(name, value);
    }

    public <T> T getOption(SocketOption<T> name) throws IOException {
        return options.get(name);
    }

    public void shutdownInput() throws IOException {
        synchronized (in) {
            if (upgrade.stayOnTcp("its input was shut down first")) {
                tcp.shutdownInput();
            }
            in.shutDown();
            synchronized (out) {
                if (out.isShutDown() && out.hasMoved()) {
                    out.shutDown(true);
                }
            }
        }
        pokeWatchers();
    }

    public void shutdownOutput() throws IOException {
        upgrade.catchUp();
        drain();
        synchronized (in) {
            synchronized (out) {
                // A close that came first has taken the link over.
                if (upgrade.closed) {
                    throw new ClosedChannelException();
                }
                upgrade.beforeOutputEnds();
                out.shutDown(in.isShutDown());
            }
        }
        pokeWatchers();
    }

    public boolean isInputShutdown() {
        return in.isShutDown();
    }

    public boolean isOutputShutdown() {
        return out.isShutDown();
    }

    /** Closes it. The JDK ends the output of a socket that is registered with a selector before it closes it. */
    public void close(boolean registered) throws IOException {
        Link current;
        int state = 0;
        synchronized (in) {
            upgrade.beforeClose();
            pump();
            synchronized (out) {
                upgrade.closed = true;
                out.close();
                current = upgrade.link;
                if (current != null) {
                    state = lastState(current, registered);
                }
            }
        }
        pokeWatchers();
        if (current == null) {
            tcp.close();
        } else {
            current.close(state, () -> {
                EventLoop.discard(tcp);
                loop.wakeup();
            });
        }
    }

    private int lastState(Link current, boolean registered) throws IOException {
        if (upgrade.broken || tcp.getOption(StandardSocketOptions.SO_LINGER) == 0) {
            return Link.CLOSED | Link.RESET;
        }
        // The link has the bytes, so the TCP socket has nothing to linger for.
        tcp.setOption(StandardSocketOptions.SO_LINGER, -1);
        boolean unread = in.unread(current) > 0;
        return Link.CLOSED | (unread ? Link.RESET : 0) | (!unread || registered ? Link.FINISHED : 0);
    }

    public boolean isClosed() {
        return upgrade.closed;
    }

    public Snapshot snapshot() {
        upgrade.catchUp();
        synchronized (in) {
            synchronized (out) {
                Link proven = upgrade.phase == Upgrade.Phase.PROVEN && out.hasMoved() ? upgrade.link : null;
                return new Snapshot(
                        proven == null ? "tcp" : proven.provider(),
                        proven == null ? upgrade.reason : "",
                        out.tcpBytes(),
                        in.tcpBytes(),
                        out.linkBytes(),
                        in.linkBytes());
            }
        }
    }
}
