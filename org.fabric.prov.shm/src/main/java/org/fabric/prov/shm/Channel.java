package org.fabric.prov.shm;

import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Transport;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.libc.Errno;
import org.fabric.util.libc.Libc;
import org.fabric.util.libc.NativeFile;
import org.jspecify.annotations.Nullable;

/** One end of a socket and its segment. Requests flow one way on it, and replies the other. */
abstract sealed class Channel permits Inbound, Outbound {
    /** The most frames that one poll takes from a ring, so that no peer can keep the others waiting. */
    static final int BATCH = 64;

    final ShmTransport transport;
    final TransportHost host;
    final Link link;
    final Segment segment;
    final Doorbell doorbell;
    final Gate gate;

    /** The secret of the two ends; see {@link Hello}. */
    final long cookie;

    private final int socket;

    // The state that ActiveChannels keeps.
    boolean active;
    boolean listed;
    boolean workedSinceSweep;

    private boolean closed;

    /** Takes over the socket and the segment. */
    Channel(Link link, int socket, Segment segment, long cookie, boolean sender) {
        this.cookie = cookie;
        this.link = link;
        this.socket = socket;
        this.segment = segment;
        transport = link.transport;
        host = transport.host;
        gate = new Gate(segment, transport.isPeer);
        doorbell = new Doorbell(segment.memory, sender, transport.sockets, socket, transport.statistics);
    }

    /** Does a bounded amount of work, and returns how much. */
    abstract int advance();

    /** Returns whether anything is awaited from the other side. */
    abstract boolean isListening();

    /** Returns whether it has work that waits for this side, and so must be polled although no doorbell will ring. */
    abstract boolean isHeldBack();

    abstract boolean isFlushed();

    /** See {@link Transport#drained()}. */
    abstract long drained();

    /** Takes what the other side finished before it went. */
    abstract void drain();

    /** Fails every operation on the channel. */
    abstract void failAll(Failure why);

    abstract void addTo(Statistics statistics);

    /** Acts on a packet other than a doorbell, and returns why it ends the link, if it does. */
    @Nullable
    Failure interpret(byte[] packet, @Nullable NativeFile file) {
        return new Violation("a stray packet on the socket", packet.length).by(link.source);
    }

    /** Follows each round of packets. */
    void socketRead() {}

    /** Starts to watch the socket. If that throws, the caller still owns the socket and the segment. */
    final void open() {
        host.engine().watch(socket, this::readSocket);
        transport.statistics.channels++;
    }

    final int poll() {
        int work;
        try {
            work = advance();
        } catch (Violation violation) {
            link.cutOff(violation);
            return 1;
        }
        // A hand-over closes the channel from within.
        if (work > 0 && !closed) {
            workedSinceSweep = true;
            doorbell.served(work);
        }
        return work;
    }

    /** Has the channel polled again. */
    final void activate() {
        if (!closed) {
            doorbell.unpark();
            transport.activeChannels.add(this);
        }
    }

    final void close(Failure why) {
        failAll(why);
        closed = true;
        active = false;
        transport.statistics.channels--;
        addTo(transport.statistics);
        host.engine().unwatch(socket);
        Libc.close(socket);
        segment.unmap();
    }

    /**
     * Returns whether the other side has closed its socket. It takes a packet, so it is only for a channel that is
     * ending.
     */
    final boolean hasHungUp() {
        return transport.sockets.receive(socket) == 0;
    }

    private void readSocket() {
        for (int i = 0; i < BATCH; i++) {
            int result = transport.sockets.receiveKeepingFile(socket);
            if (result == -Errno.EAGAIN) {
                break;
            }
            // A reset is reported once, ahead of the last packets and the end of the stream.
            Failure end = result == -Errno.ECONNRESET ? null : take(result);
            if (end != null) {
                link.end(end);
                return;
            }
        }
        socketRead();
        activate();
    }

    private @Nullable Failure take(int length) {
        try (NativeFile file = length < 0 ? null : transport.sockets.takeFile()) {
            if (length <= 0) {
                return Failure.peerGone(link.source.address(), "has closed or died");
            }
            return Doorbell.isRing(length) ? null : interpret(transport.sockets.received(length), file);
        }
    }
}
