package org.fabric.prov.verbs.rxm.message;

import org.fabric.prov.verbs.rxm.queue.LinkHandle;
import org.fabric.prov.verbs.rxm.queue.RdmaPath;
import org.fabric.prov.verbs.rxm.stats.Statistic;
import org.fabric.prov.verbs.rxm.stats.Statistics;
import org.fabric.prov.verbs.rxm.transfer.RdmaTransfer;
import org.fabric.prov.verbs.rxm.wire.Packet;
import org.fabric.prov.verbs.rxm.wire.PacketType;
import org.fabric.util.endpoint.Envelope;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.Rendezvous;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.transfer.Pool;
import org.fabric.util.verbs.Pins;

/**
 * The receiving half of a rendezvous. The matcher holds its announcement until a receive takes it. It then reads the
 * message by RDMA or, where that is not possible, pulls it as a stream, and tells the sender when it is done.
 */
final class RendezvousReceive extends RdmaTransfer {
    // A long message is read in several pieces, each of which shows a closing sender that the message is being taken.
    private static final int PIECES = 32;
    private static final long MIN_PIECE = 1 << 20;

    private final TransportHost host;
    private final Statistics statistics;
    private final Pool<RendezvousReceive> pool;
    private final Rendezvous announcement = new Announcement();
    private boolean streaming;
    private boolean paused;
    /** See {@link RdmaPath}. */
    private long mark;
    /** The bytes that the sender has been told are read. */
    private long reported;

    RendezvousReceive(
            TransportHost host,
            Statistics statistics,
            Pins.Policy pinning,
            int maxRequestBytes,
            Pool<RendezvousReceive> pool) {
        super(host, pinning, maxRequestBytes);
        this.host = host;
        this.statistics = statistics;
        this.pool = pool;
    }

    /** Gives the message to the matcher. Returns false, and has ended, if the matcher has no room. */
    boolean announce(Envelope envelope, Packet request) {
        length = request.length();
        peerId(request.id());
        streaming = false;
        paused = false;
        mark = request.control();
        reported = 0;
        remote.set(request.ranges());
        boolean taken = host.announce(link().source(), envelope, announcement);
        if (!taken) {
            end();
        }
        return taken;
    }

    @Override
    public boolean advance() {
        RdmaPath path = channel().rdma();
        if (position == 0 && path.isStale(mark)) {
            leaveDevice();
            moveInPackets();
            return true;
        }
        return (position > 0 || path.isBound(mark)) && move();
    }

    @Override
    public long filled() {
        return streaming ? position : -1;
    }

    /** The stream stops at its sender, because packets that were held here would use up the credits for all replies. */
    @Override
    public boolean holdBack(boolean held) {
        if (streaming && held != paused) {
            paused = held;
            channel().reply(PacketType.PAUSE, peerId(), held ? 1 : 0, 0);
        }
        return streaming;
    }

    /** The send succeeds, as it would have if the message had been copied before its receive failed. */
    @Override
    public void abandon(Failure why) {
        channel().done(peerId());
        fail(why);
    }

    @Override
    protected void received(Packet reply) {
        if (reply.type() != PacketType.DATA || !streaming) {
            super.received(reply);
        } else if (receiveStream(reply)) {
            moved();
        }
    }

    @Override
    protected void movedUpTo(long end) {
        if (channel().isExtended() && end - reported >= MIN_PIECE) {
            reported = end;
            channel().reply(PacketType.PROGRESS, peerId(), 0, end);
        }
    }

    @Override
    protected void moved() {
        channel().done(peerId());
        complete();
    }

    @Override
    protected void moveInPackets() {
        statistics.count(Statistic.RECEIVED_PULLED);
        streaming = true;
        pull();
    }

    @Override
    protected long maxRegisteredPiece() {
        long most = super.maxRegisteredPiece();
        return channel().isExtended() ? Math.min(most, Math.max(MIN_PIECE, length / PIECES)) : most;
    }

    @Override
    protected boolean isTransmit() {
        return false;
    }

    @Override
    protected long backlog() {
        return 0;
    }

    @Override
    protected void fail(Failure why) {
        host.withdraw(announcement, why);
        super.fail(why);
    }

    @Override
    protected void recycle() {
        leaveDevice();
        pool.give(this);
    }

    /** The message as the matcher sees it. The application's calls lead here, so the link runs at once. */
    private final class Announcement extends Rendezvous {
        @Override
        protected void start(Operation receive) {
            LinkHandle link = link();
            statistics.count(Statistic.RECEIVED_RENDEZVOUS);
            carry(receive);
            if (length == 0) {
                moved();
            } else if (remote.count() == 0) {
                moveInPackets();
            } else {
                prepare(false);
                queueRdma();
            }
            link.transmit();
        }

        @Override
        protected void discard() {
            LinkHandle link = link();
            channel().done(peerId());
            end();
            link.transmit();
        }
    }
}
