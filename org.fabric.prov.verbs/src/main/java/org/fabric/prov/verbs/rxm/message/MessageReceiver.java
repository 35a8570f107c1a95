package org.fabric.prov.verbs.rxm.message;

import org.fabric.prov.verbs.rxm.queue.LinkHandle;
import org.fabric.prov.verbs.rxm.queue.ReceiveBuffers;
import org.fabric.prov.verbs.rxm.stats.Statistic;
import org.fabric.prov.verbs.rxm.stats.Statistics;
import org.fabric.prov.verbs.rxm.transfer.TransferTable;
import org.fabric.prov.verbs.rxm.wire.Packet;
import org.fabric.util.endpoint.Envelope;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.transfer.Pool;

/** Takes the messages of one link. A method returns false if the matcher has no room, and its packet must wait. */
public final class MessageReceiver {
    private final TransportHost host;
    private final Statistics statistics;
    private final Pool<RendezvousReceive> spares;
    private final LinkHandle link;
    private final TransferTable table;
    private final DeliveryReceipts receipts;
    private final SegmentReassembler reassembler;
    private final Envelope envelope = new Envelope();

    MessageReceiver(
            TransportHost host,
            Statistics statistics,
            Pool<RendezvousReceive> spares,
            LinkHandle link,
            TransferTable table,
            DeliveryReceipts receipts,
            SegmentReassembler reassembler) {
        this.host = host;
        this.statistics = statistics;
        this.spares = spares;
        this.link = link;
        this.table = table;
        this.receipts = receipts;
        this.reassembler = reassembler;
    }

    public boolean eager(Packet message, ReceiveBuffers buffers) {
        boolean mustKeep = receipts.mustKeep(message);
        boolean force = mustKeep && host.canOverdraw();
        if (!host.deliver(link.source(), describe(message), message.bytes(), message.payloadIndex(), force)) {
            if (!mustKeep) {
                // A sender that has gone without its receipt knows that the message may not have arrived.
                return link.hasEnded();
            }
            new OrphanedMessage(host, statistics, buffers).add(message).announce(link.source(), envelope);
        }
        statistics.count(Statistic.RECEIVED_EAGER);
        receipts.acknowledge(message);
        return true;
    }

    public boolean segment(Packet segment, ReceiveBuffers buffers) {
        return reassembler.take(segment, buffers);
    }

    /** The announcement of a sender that has gone is dropped, as its bytes cannot be fetched. */
    public boolean rendezvous(Packet announcement) {
        return link.hasEnded() || table.add(spares.take()).announce(describe(announcement), announcement);
    }

    /** Returns whether a segmented message has begun to arrive, and has not ended. */
    public boolean isMidMessage() {
        return reassembler.isActive();
    }

    /** Gives up any segmented message that is arriving. */
    public void fail(Failure why) {
        reassembler.fail(why);
    }

    private Envelope describe(Packet message) {
        return envelope.set(message.isTagged(), message.tag(), message.hasData(), message.data(), message.length());
    }
}
