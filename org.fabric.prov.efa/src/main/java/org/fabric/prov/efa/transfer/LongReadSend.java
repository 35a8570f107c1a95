package org.fabric.prov.efa.transfer;

import java.util.function.Supplier;
import org.fabric.prov.efa.stats.Statistic;
import org.fabric.prov.efa.stats.Statistics;
import org.fabric.prov.efa.wire.Field;
import org.fabric.prov.efa.wire.Packet;
import org.fabric.prov.efa.wire.PacketType;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.verbs.Pins;

/**
 * The sending half of long-read: a message that its receiver reads by RDMA.
 *
 * <pre>
 *  sender                           receiver
 *    | -- LONGREAD_RTM, with keys --&gt; |
 *    | &lt;-- RDMA reads --------------- |     or a READ_NACK, after which the message goes by long-CTS
 *    | &lt;-- EOR ---------------------- |
 * </pre>
 */
public final class LongReadSend extends Transfer {
    private final Pins.Policy pinning;
    private final Supplier<LongCtsSend> longCtsSends;
    private final Pins pins = new Pins();
    private int messageId;

    LongReadSend(TransportHost host, Statistics statistics, Pins.Policy pinning, Supplier<LongCtsSend> longCtsSends) {
        super(host, statistics);
        this.pinning = pinning;
        this.longCtsSends = longCtsSends;
    }

    /** Sends the request, or returns false if the memory cannot be registered for the peer to read. */
    public boolean start(TransferTable table, Operation send, int newMessageId) {
        if (!pins.offer(pinning, send.payload())) {
            recycle();
            return false;
        }
        open(table, Kind.TRANSMIT);
        carry(send);
        messageId = newMessageId;
        Packet request = messageHeader(PacketType.LONGREAD_RTM, send, messageId);
        request.sources().set(pins.ranges());
        sender().sendOrQueue(request.set(Field.LENGTH, send.length()).set(Field.SEND_ID, id));
        return true;
    }

    @Override
    public void received(Packet packet) {
        if (packet.type() == PacketType.READ_NACK) {
            statistics.count(Statistic.NACKS_RECEIVED);
            longCtsSends.get().resendMessage(table(), memory.surrender(), messageId, packet.getInt(Field.RECEIVE_ID));
        } else if (packet.type() != PacketType.EOR) {
            super.received(packet);
        }
        end(null);
    }

    @Override
    public void abandon(Failure why) {
        abortPeer(null);
        fail(why);
    }

    @Override
    void release() {
        pins.release();
    }
}
