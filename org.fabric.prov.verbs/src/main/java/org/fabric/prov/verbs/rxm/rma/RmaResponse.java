package org.fabric.prov.verbs.rxm.rma;

import org.fabric.prov.verbs.rxm.transfer.Transfer;
import org.fabric.prov.verbs.rxm.wire.Packet;
import org.fabric.prov.verbs.rxm.wire.PacketType;
import org.fabric.util.endpoint.Denial;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.transfer.Pool;

/** A peer's read or long write, at a target whose software serves it as a stream. */
final class RmaResponse extends Transfer {
    private final Pool<RmaResponse> pool;
    private boolean isWrite;

    RmaResponse(TransportHost host, Pool<RmaResponse> pool) {
        super(host);
        this.pool = pool;
    }

    /** Takes the operation by which the endpoint has admitted a request to its region. */
    void start(Operation admitted, Packet request) {
        carry(admitted);
        peerId(request.id());
        isWrite = request.type() == PacketType.WRITE;
        if (isWrite) {
            pull();
        } else {
            queueStream();
        }
    }

    @Override
    public boolean advance() {
        boolean sent = sendStream();
        if (sent && hasOperation()) {
            complete();
        }
        return sent;
    }

    /** Its region has been closed or its memory has failed, so the initiator gets the error that it would have got a moment later. */
    @Override
    public void abandon(Failure why) {
        abortPeer(Denial.after(why));
        fail(why);
    }

    @Override
    protected void received(Packet reply) {
        if (reply.type() != PacketType.DATA || !isWrite) {
            super.received(reply);
        } else if (receiveStream(reply)) {
            written();
        }
    }

    @Override
    protected boolean isTransmit() {
        return !isWrite;
    }

    @Override
    protected long backlog() {
        return 0;
    }

    @Override
    protected void recycle() {
        pool.give(this);
    }

    private void written() {
        Failure damage = damage();
        if (damage != null) {
            abandon(damage);
        } else {
            channel().done(peerId());
            complete();
        }
    }
}
