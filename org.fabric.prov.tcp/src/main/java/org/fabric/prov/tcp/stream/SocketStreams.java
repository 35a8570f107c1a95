package org.fabric.prov.tcp.stream;

import java.util.function.IntConsumer;
import org.fabric.prov.tcp.wire.Dialect;
import org.fabric.prov.tcp.wire.Limits;
import org.fabric.util.libc.Libc;
import org.fabric.util.libc.TcpInfo;
import org.fabric.util.libc.TcpSockets;
import org.fabric.util.progress.Engine;

/** Turns the connected sockets of one domain into {@link ByteStream}s, which share its scratch memory. */
public final class SocketStreams {
    /** The time-out is divided into this many intervals, with a keep-alive probe between each two. */
    private static final int KEEP_ALIVE_STEPS = 5;

    private final Engine engine;
    private final int timeoutMillis;
    private final TcpSockets sockets = new TcpSockets();
    private final TcpInfo info = new TcpInfo();
    private final CorkTimer cork = new CorkTimer();

    /** Takes the time for which a peer's host may be unreachable. */
    public SocketStreams(Engine engine, int timeoutMillis) {
        this.engine = engine;
        this.timeoutMillis = timeoutMillis;
    }

    /** Has the kernel notice the loss of the other host while a socket waits for the answer to its handshake. */
    public void awaitHandshake(int socket) {
        keepAlive(socket);
        TcpSockets.limitSilence(socket, timeoutMillis);
    }

    /** Takes over a socket whose handshake is complete. */
    public ByteStream open(int socket, Dialect dialect) {
        keepAlive(socket);
        TcpSockets.limitSilence(socket, 0);
        if (dialect.isExtended()) {
            // What the peer has sent on credit then arrives even if the peer closes before this side polls.
            TcpSockets.makeRoom(socket, 2 * Limits.CREDIT_WINDOW);
        }
        return new SocketStream(socket);
    }

    /** Keep-alive counts in whole seconds, and is set to give up within the time-out. */
    private void keepAlive(int socket) {
        int seconds = timeoutMillis / 1000;
        int step = Math.max(1, seconds / KEEP_ALIVE_STEPS);
        TcpSockets.tune(socket, step, seconds / step - 1);
    }

    private final class SocketStream implements ByteStream {
        private final int socket;

        SocketStream(int socket) {
            this.socket = socket;
        }

        @Override
        public long read(long address, long length) {
            return TcpSockets.receive(socket, address, length);
        }

        @Override
        public long write(long address, long length) {
            return uncorkedBy(TcpSockets.send(socket, address, length));
        }

        @Override
        public long write(long first, long firstLength, long second, long secondLength) {
            return uncorkedBy(sockets.send(socket, first, firstLength, second, secondLength));
        }

        @Override
        public long writeCorked(long address, long length) {
            if (!cork.arm(socket)) {
                return write(address, length);
            }
            return TcpSockets.sendCorked(socket, address, length);
        }

        @Override
        public void uncork() {
            cork.uncork(socket);
        }

        @Override
        public void useNagle(boolean on) {
            sockets.useNagle(socket, on);
        }

        @Override
        public int unreadBytes() {
            return TcpSockets.unread(socket);
        }

        @Override
        public int unacknowledgedBytes() {
            return TcpSockets.unacknowledged(socket);
        }

        @Override
        public boolean isAcknowledged() {
            return info.read(socket).isAcknowledged();
        }

        @Override
        public boolean hasUnsentBytes() {
            return info.read(socket).hasUnsent();
        }

        @Override
        public long unansweredMillis() {
            return info.read(socket).isRepeating() ? info.silentMillis() : 0;
        }

        @Override
        public void watch(int events, IntConsumer handler) {
            engine.watch(socket, events, handler);
        }

        @Override
        public void unwatch() {
            engine.unwatch(socket);
        }

        @Override
        public void discardInput() {
            TcpSockets.discardInput(socket);
        }

        /** A peer that has closed reads nothing more, and a reset frees its port at once instead of in a minute. */
        @Override
        public void close() {
            unwatch();
            cork.forget(socket);
            if (info.read(socket).hasPeerClosed()) {
                TcpSockets.resetOnClose(socket);
            }
            Libc.close(socket);
        }

        /** Only a write that has taken some bytes sends those that were corked. */
        private long uncorkedBy(long written) {
            if (written > 0) {
                cork.disarm(socket);
            }
            return written;
        }
    }
}
