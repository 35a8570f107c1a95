package org.fabric.prov.verbs.rxm.message;

import java.util.function.BooleanSupplier;
import org.fabric.prov.verbs.rxm.queue.LinkHandle;
import org.fabric.prov.verbs.rxm.queue.SendChannel;
import org.fabric.prov.verbs.rxm.stats.Statistics;
import org.fabric.prov.verbs.rxm.transfer.TransferTable;
import org.fabric.prov.verbs.rxm.transfer.TransmitQueues;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.transfer.Pool;
import org.fabric.util.verbs.Pins;

/** Makes the senders and receivers of an endpoint's links, and keeps the spare transfers that they share. */
public final class MessageProtocol {
    private final TransportHost host;
    private final Statistics statistics;
    private final MessageLimits limits;
    private final Pins.Policy pinning;
    private final BooleanSupplier isFull;
    private final ReassemblyBuffers buffers;
    private final Pool<MessageSend> sends = new Pool<>(this::newSend);
    private final Pool<RendezvousReceive> receives = new Pool<>(this::newReceive);

    /** Takes what says whether the endpoint has no room for a new peer's unexpected messages. */
    public MessageProtocol(
            TransportHost host,
            Statistics statistics,
            MessageLimits limits,
            Pins.Policy pinning,
            BooleanSupplier isFull) {
        this.host = host;
        this.statistics = statistics;
        this.limits = limits;
        this.pinning = pinning;
        this.isFull = isFull;
        buffers = new ReassemblyBuffers(host.engine().settings().unexpectedLimit() / 8);
    }

    public DeliveryReceipts newReceipts(LinkHandle link, SendChannel channel) {
        return new DeliveryReceipts(link, channel, isFull);
    }

    public MessageSender newSender(
            LinkHandle link,
            SendChannel channel,
            TransferTable table,
            TransmitQueues queues,
            DeliveryReceipts receipts) {
        return new MessageSender(host, statistics, sends, link, channel, table, queues, receipts);
    }

    public MessageReceiver newReceiver(
            LinkHandle link, SendChannel channel, TransferTable table, DeliveryReceipts receipts) {
        SegmentReassembler reassembler = new SegmentReassembler(host, statistics, buffers, link, channel, receipts);
        return new MessageReceiver(host, statistics, receives, link, table, receipts, reassembler);
    }

    private MessageSend newSend() {
        return new MessageSend(host, statistics, limits, new ReadWindows(pinning), sends);
    }

    private RendezvousReceive newReceive() {
        return new RendezvousReceive(host, statistics, pinning, limits.maxRequestBytes(), receives);
    }
}
