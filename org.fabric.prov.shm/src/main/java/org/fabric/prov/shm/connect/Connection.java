package org.fabric.prov.shm.connect;

import org.fabric.api.Address;
import org.fabric.prov.shm.ring.Segment;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.libc.Errno;
import org.fabric.util.libc.Libc;
import org.fabric.util.libc.NativeFile;
import org.fabric.util.libc.UnixSockets;
import org.fabric.util.progress.Engine;
import org.jspecify.annotations.Nullable;

/** A connected socket and the segment that was passed over it. They close together. */
public final class Connection {
    private static final byte[] RING = {1};

    private final UnixSockets sockets;
    private final int socket;
    private final Segment segment;
    private final long cookie;
    private boolean socketOpen = true;

    /** Takes the packets other than rings. */
    public interface PacketHandler {
        /** Returns why the packet ends the link, or null. The file, if one came with it, is closed afterwards. */
        @Nullable
        Failure onPacket(byte[] packet, @Nullable NativeFile file);
    }

    Connection(UnixSockets sockets, int socket, Segment segment, long cookie) {
        this.sockets = sockets;
        this.socket = socket;
        this.segment = segment;
        this.cookie = cookie;
    }

    public Segment segment() {
        return segment;
    }

    /** Returns the secret of the two ends; see {@link Hello}. */
    public long cookie() {
        return cookie;
    }

    /** Runs a handler while the socket has packets, or has been closed at its other end. */
    public void watch(Engine engine, Runnable handler) {
        engine.watch(socket, handler);
    }

    /** Wakes the other side. A full socket holds rings enough, and a dead one reports itself. */
    public void ring() {
        if (socketOpen) {
            sockets.send(socket, RING);
        }
    }

    /** As {@link #ring}, from a thread that does not hold the domain's lock. The socket must be open. */
    public void ringFromAnyThread() {
        UnixSockets.trySend(socket, RING);
    }

    /** Returns whether the packet was sent. */
    public boolean send(byte[] packet, NativeFile file) {
        return socketOpen && sockets.send(socket, packet, file) >= 0;
    }

    /** Reads at most so many packets. Returns why the link must end, or null. */
    public @Nullable Failure read(int limit, Address peer, PacketHandler handler) {
        Failure end = null;
        for (int i = 0; i < limit && end == null; i++) {
            int result = sockets.receiveKeepingFile(socket);
            if (result == -Errno.EAGAIN) {
                break;
            }
            // A reset is reported once, ahead of the last packets and the end of the stream.
            end = result == -Errno.ECONNRESET ? null : take(result, peer, handler);
        }
        return end;
    }

    /** Returns whether the other side has closed its socket. It takes a packet, so it is for a channel that is ending. */
    public boolean hasHungUp() {
        return sockets.receive(socket) == 0;
    }

    /** Closes the socket alone, so that what is in the segment can still be read. */
    public void closeSocket(Engine engine) {
        if (socketOpen) {
            socketOpen = false;
            engine.unwatch(socket);
            Libc.close(socket);
        }
    }

    public void close(Engine engine) {
        closeSocket(engine);
        segment.unmap();
    }

    private @Nullable Failure take(int length, Address peer, PacketHandler handler) {
        try (NativeFile file = length < 0 ? null : sockets.takeFile()) {
            if (length <= 0) {
                return Failure.peerGone(peer, "has closed or died");
            }
            return length == RING.length ? null : handler.onPacket(sockets.received(length), file);
        }
    }
}
