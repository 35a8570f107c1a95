package org.fabric.prov.verbs.rxm.message;

import org.fabric.prov.verbs.rxm.queue.LinkHandle;
import org.fabric.prov.verbs.rxm.queue.SendChannel;
import org.fabric.prov.verbs.rxm.stats.Statistic;
import org.fabric.prov.verbs.rxm.stats.Statistics;
import org.fabric.prov.verbs.rxm.transfer.TransferTable;
import org.fabric.prov.verbs.rxm.transfer.TransmitQueues;
import org.fabric.prov.verbs.rxm.wire.Packet;
import org.fabric.prov.verbs.rxm.wire.PacketType;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.transfer.Pool;

/** Takes the sends and injects of one link. */
public final class MessageSender {
    /** The most injects that are copied and kept, while the link connects or while they wait for receipts. */
    private static final int MAX_KEPT_INJECTS = 64;

    private final TransportHost host;
    private final Statistics statistics;
    private final Pool<MessageSend> spares;
    private final LinkHandle link;
    private final SendChannel channel;
    private final TransferTable table;
    private final TransmitQueues queues;
    private final DeliveryReceipts receipts;
    /** Whether an inject has been refused, whose caller may be asleep until there is room. */
    private boolean refused;

    MessageSender(
            TransportHost host,
            Statistics statistics,
            Pool<MessageSend> spares,
            LinkHandle link,
            SendChannel channel,
            TransferTable table,
            TransmitQueues queues,
            DeliveryReceipts receipts) {
        this.host = host;
        this.statistics = statistics;
        this.spares = spares;
        this.link = link;
        this.channel = channel;
        this.table = table;
        this.queues = queues;
        this.receipts = receipts;
    }

    /** Queues a send. */
    public void send(Operation send) {
        table.add(spares.take()).start(send, receipts);
    }

    /** Sends an injected message at once, with no transfer, or returns false if it cannot go yet. */
    public boolean injectNow(
            boolean tagged, long tag, boolean hasData, long data, HostBuffer buffer, long offset, int length) {
        Packet packet = queues.hasRequests() || receipts.areRequired() ? null : channel.start(PacketType.EAGER, length);
        if (packet == null) {
            return false;
        }
        buffer.copyTo(offset, packet.bytes(), packet.payloadIndex(), length);
        channel.send(packet.length(length).tag(tagged, tag).data(hasData, data), TransferTable.INJECTED);
        table.injectStarted();
        statistics.count(Statistic.SENT_EAGER);
        return true;
    }

    /**
     * Queues a copy of an injected message that cannot go at once, or returns false to refuse it. A copy waits only for
     * the connection, which takes as long as the peer does not poll, or for a receipt. A lack of credits is a refusal.
     */
    public boolean injectLater(
            boolean tagged, long tag, boolean hasData, long data, HostBuffer buffer, long offset, int length) {
        if ((channel.takesRequests() && !receipts.areRequired()) || table.injects() >= MAX_KEPT_INJECTS) {
            refused = true;
            link.awaited();
            return false;
        }
        table.add(spares.take()).startInject(tagged, tag, hasData, data, buffer, offset, length, receipts);
        table.injectStarted();
        return true;
    }

    /** Lets the caller of a refused inject try again, after something has changed on the link. */
    public void wakeRefusedCaller() {
        if (refused) {
            refused = false;
            host.eased();
        }
    }

    /** Reports the injected messages that may not have arrived, as the link ends. They have no operation to fail. */
    public void reportLostInjects(Failure why) {
        if (table.injects() > 0) {
            String what = table.injects() + " injected messages may be lost: " + why.message();
            host.fault(link.source(), new Failure(why.code(), what));
        }
    }
}
