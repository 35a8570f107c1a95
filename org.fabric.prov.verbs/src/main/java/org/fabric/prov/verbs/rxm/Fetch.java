package org.fabric.prov.verbs.rxm;

import org.fabric.prov.verbs.rxm.wire.Packet;
import org.fabric.prov.verbs.rxm.wire.PacketType;
import org.fabric.util.endpoint.Envelope;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.Rendezvous;

/** The receiving half of a rendezvous. The matcher holds it until a receive takes it. */
final class Fetch extends Rdma {
    // A long message is read in several pieces, each of which shows a closing sender that it is being taken.
    private static final int PIECES = 32;
    private static final long MIN_PIECE = 1 << 20;

    private final Rendezvous rendezvous = new Rendezvous() {
        @Override
        protected void start(Operation receive) {
            take(receive);
        }

        @Override
        protected void discard() {
            Outbox outbox = outbox();
            outbox.done(peerId);
            end();
            outbox.pump();
        }
    };

    private boolean pulling;
    private long laneMark;
    private long reported;

    /** Returns false, and has ended, if the matcher has no room. */
    boolean announce(RxmLink link, Envelope envelope, Packet request) {
        open(link, request.length());
        peerId = request.id();
        pulling = false;
        laneMark = request.control();
        reported = 0;
        remote.set(request.ranges());
        boolean taken = link.transport.host.announce(link.source(), envelope, rendezvous);
        if (!taken) {
            end();
        }
        return taken;
    }

    @Override
    boolean isTransmit() {
        return false;
    }

    @Override
    boolean advance() {
        Lane lane = link().lane;
        if (position == 0 && link().isExtended()) {
            if (!lane.isCurrent(laneMark)) {
                // Its keys may have been those of a lane that is lost.
                leaveDevice();
                moveBySoftware();
                return true;
            }
            if (!lane.hasReached(laneMark)) {
                return false;
            }
        }
        return move();
    }

    @Override
    long maxPinnedPiece() {
        long most = super.maxPinnedPiece();
        return link().isExtended() ? Math.min(most, Math.max(MIN_PIECE, length / PIECES)) : most;
    }

    @Override
    void advanced(long moved) {
        if (link().isExtended() && moved - reported >= MIN_PIECE) {
            reported = moved;
            outbox().reply(PacketType.PROGRESS, peerId, 0, moved);
        }
    }

    @Override
    long backlog() {
        return 0;
    }

    @Override
    public long filled() {
        return pulling ? position : -1;
    }

    @Override
    void moved() {
        outbox().done(peerId);
        complete();
    }

    @Override
    void moveBySoftware() {
        count(Statistic.RECEIVED_PULLED);
        pulling = true;
        pull();
    }

    @Override
    void received(Packet reply) {
        if (reply.type() != PacketType.DATA || !pulling) {
            super.received(reply);
        } else if (absorb(reply)) {
            moved();
        }
    }

    /** The sender's part is done, as it would be had the message been copied before its receive failed. */
    @Override
    public void abandon(Failure why) {
        outbox().done(peerId);
        fail(why);
    }

    @Override
    void withdrawn(Failure why) {
        link().transport.host.withdraw(rendezvous, why);
    }

    @Override
    void recycle(Pools pools) {
        leaveDevice();
        pools.fetches.give(this);
    }

    private void take(Operation receive) {
        RxmLink link = link();
        count(Statistic.RECEIVED_RENDEZVOUS);
        carry(receive);
        if (length == 0) {
            moved();
        } else if (remote.count() == 0) {
            moveBySoftware();
        } else {
            prepare(false);
            outbox().queueRdma(this);
        }
        link.outbox.pump();
    }
}
