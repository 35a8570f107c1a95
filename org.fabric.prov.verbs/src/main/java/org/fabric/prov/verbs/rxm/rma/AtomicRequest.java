package org.fabric.prov.verbs.rxm.rma;

import org.fabric.api.ErrorCode;
import org.fabric.prov.verbs.rxm.stats.Statistic;
import org.fabric.prov.verbs.rxm.stats.Statistics;
import org.fabric.prov.verbs.rxm.transfer.Transfer;
import org.fabric.prov.verbs.rxm.wire.Packet;
import org.fabric.prov.verbs.rxm.wire.PacketType;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.transfer.Pool;
import org.fabric.util.transfer.Violation;

/** An atomic, at its initiator. It is one packet, which the target's software applies and always answers. */
final class AtomicRequest extends Transfer {
    private final Statistics statistics;
    private final Pool<AtomicRequest> pool;

    AtomicRequest(TransportHost host, Statistics statistics, Pool<AtomicRequest> pool) {
        super(host);
        this.statistics = statistics;
        this.pool = pool;
    }

    void start(Operation atomic) {
        carry(atomic);
        queueRequest();
    }

    @Override
    public boolean advance() {
        Operation atomic = operation();
        int bytes = (int) length;
        Packet packet = channel().start(PacketType.ATOMIC, Packet.operandBytes(atomic.atomic(), bytes));
        if (packet == null) {
            return false;
        }
        for (int at = 0; at < packet.payloadLength(); at += bytes) {
            copyOut(at, packet.bytes(), packet.payloadIndex() + at, bytes);
        }
        atomic.sourceCopied();
        packet.id(id).atomic(atomic.atomic(), atomic.fetches(), atomic.remoteAddress(), length, atomic.key());
        channel().send(packet);
        statistics.count(Statistic.ATOMICS);
        return true;
    }

    @Override
    protected void received(Packet reply) {
        if (reply.type() != PacketType.ATOMIC_RESULT) {
            super.received(reply);
        } else if (reply.status() != 0) {
            fail(refusal(reply.status()));
        } else if (reply.payloadLength() != operation().result().length()) {
            throw new Violation("a result of %d bytes for an atomic of %d", reply.payloadLength(), length);
        } else {
            operation().result().copyFrom(0, reply.bytes(), reply.payloadIndex(), reply.payloadLength());
            complete();
        }
    }

    @Override
    protected void recycle() {
        pool.give(this);
    }

    private Failure refusal(int status) {
        boolean denied = status == ErrorCode.ACCESS_DENIED.code();
        return new Failure(
                denied ? ErrorCode.ACCESS_DENIED : ErrorCode.REMOTE_IO_ERROR,
                link().source() + " refused the atomic of " + length + " bytes with key 0x"
                        + Long.toHexString(operation().key()) + ": "
                        + (denied ? "the key, the range or the rights are wrong" : "libfabric's error " + status));
    }
}
