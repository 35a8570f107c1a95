package org.fabric.prov.verbs.rxm;

import org.fabric.prov.verbs.rxm.wire.Packet;
import org.fabric.prov.verbs.rxm.wire.PacketType;
import org.fabric.util.endpoint.Denial;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;

/** A peer's read, or long write, that the target's software serves as a stream. */
final class Service extends Transfer {
    private boolean writes;

    void start(RxmLink link, Operation admitted, Packet request) {
        open(link, admitted.length());
        carry(admitted);
        peerId = request.id();
        writes = request.type() == PacketType.WRITE;
        if (writes) {
            pull();
        } else {
            outbox().queueStream(this);
        }
    }

    @Override
    boolean isTransmit() {
        return !writes;
    }

    @Override
    long backlog() {
        return 0;
    }

    @Override
    boolean advance() {
        boolean sent = stream();
        if (sent) {
            complete();
        }
        return sent;
    }

    @Override
    void received(Packet reply) {
        if (reply.type() != PacketType.DATA || !writes) {
            super.received(reply);
        } else if (absorb(reply)) {
            outbox().done(peerId);
            complete();
        }
    }

    @Override
    public void abandon(Failure why) {
        abortPeer(Denial.UNKNOWN_KEY);
        fail(why);
    }

    @Override
    void recycle(Pools pools) {
        pools.services.give(this);
    }
}
