package org.fabric.prov.efa.protocol;

import org.fabric.prov.efa.heap.HeapBudget;
import org.fabric.prov.efa.peer.RemoteEndpoint;
import org.fabric.prov.efa.stats.Statistic;
import org.fabric.prov.efa.stats.Statistics;
import org.fabric.prov.efa.transfer.Replies;
import org.fabric.prov.efa.transfer.Transfer;
import org.fabric.prov.efa.transfer.TransferPools;
import org.fabric.prov.efa.transfer.TransferTable;
import org.fabric.prov.efa.wire.Field;
import org.fabric.prov.efa.wire.Packet;
import org.fabric.prov.efa.wire.PacketType;
import org.fabric.util.endpoint.Envelope;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.transfer.Violation;

/** Takes one peer's messages, whole and in order, to the endpoint's matcher. */
final class MessageReceiver {
    private final TransportHost host;
    private final RemoteEndpoint peer;
    private final Replies replies;
    private final TransferTable transfers;
    private final TransferPools pools;
    private final HeapBudget heap;
    private final boolean canRead;
    private final Statistics statistics;
    private final Envelope envelope = new Envelope();

    /** {@code canRead} is whether the local device does RDMA reads. */
    MessageReceiver(
            TransportHost host,
            RemoteEndpoint peer,
            Replies replies,
            TransferTable transfers,
            TransferPools pools,
            HeapBudget heap,
            boolean canRead,
            Statistics statistics) {
        this.host = host;
        this.peer = peer;
        this.replies = replies;
        this.transfers = transfers;
        this.pools = pools;
        this.heap = heap;
        this.canRead = canRead;
        this.statistics = statistics;
    }

    /** Returns false if there is no room for the message yet. */
    boolean take(Packet message) {
        boolean taken = hasAllBytes(message) ? deliver(message) : announce(message);
        if (taken && message.type() == PacketType.RUNTREAD_RTM) {
            statistics.count(Statistic.RUNTS);
        }
        return taken;
    }

    /** Takes the second request for a message that has matched already, and that this endpoint declined to read. */
    void takeResent(Packet request) {
        if (!request.type().has(Field.CREDIT_REQUEST)) {
            throw new Violation("a %s in answer to a READ_NACK", request.type());
        }
        Transfer receive = transfers.findAwaitingResend(request.getInt(Field.MESSAGE_ID));
        if (receive != null) {
            receive.received(request);
        } else {
            // The sender's ABORT has overtaken it.
            statistics.count(Statistic.PACKETS_DROPPED);
        }
    }

    /** A runt that is all of its message leaves nothing to read, and so is treated as a medium message. */
    private static boolean hasAllBytes(Packet message) {
        return !message.type().has(Field.LENGTH)
                || (message.type().has(Field.OFFSET) && message.payloadLength() == message.get(Field.LENGTH));
    }

    /**
     * The send of a peer that has gone may have succeeded, so its message is taken whatever the limits. That does not
     * hold for a message that asks for a receipt, which is dropped if there is no room.
     */
    private boolean deliver(Packet message) {
        boolean wantsReceipt = message.type().wantsReceipt();
        boolean force = peer.hasFailed() && !wantsReceipt;
        describe(message, message.payloadLength());
        if (!host.deliver(peer.source(), envelope, message.bytes(), message.payloadIndex(), force)) {
            return peer.hasFailed();
        }
        statistics.count(message.type().has(Field.OFFSET) ? Statistic.RECEIVED_MEDIUM : Statistic.RECEIVED_EAGER);
        if (wantsReceipt) {
            replies.receipt(message.getInt(Field.SEND_ID), message.getInt(Field.MESSAGE_ID));
        }
        return true;
    }

    private boolean announce(Packet request) {
        long length = request.get(Field.LENGTH);
        boolean toRead = request.type().isForReading();
        if ((toRead && request.sources().totalLength() != length)
                || request.payloadLength() > (request.type() == PacketType.LONGREAD_RTM ? 0 : length)) {
            throw new Violation("a %s whose parts do not add up to its %d bytes", request.type(), length);
        }
        if (toRead && !canRead) {
            throw new Violation("a message to be read by RDMA, which this device cannot do");
        }
        if (peer.hasFailed()) {
            // Its bytes will never come.
            return true;
        }
        if (request.payloadLength() > 0 && !heap.canKeepFirstBytes()) {
            return false;
        }
        describe(request, length);
        return pools.unmatchedMessage().announce(transfers, request, envelope);
    }

    private void describe(Packet message, long length) {
        envelope.set(message.isTagged(), message.tag(), message.hasData(), message.data(), length);
    }
}
