package org.fabric.prov.efa.transfer;

import org.fabric.prov.efa.send.WorkRequest;
import org.fabric.prov.efa.stats.Statistics;
import org.fabric.prov.efa.wire.Field;
import org.fabric.prov.efa.wire.Packet;
import org.fabric.prov.efa.wire.PacketType;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.TransportHost;

/** The initiator of an emulated write that fits one packet. */
public final class EagerWrite extends ShortRequest {
    EagerWrite(TransportHost host, Statistics statistics) {
        super(host, statistics);
    }

    /** Sends the packet, for which there must be room. */
    public void start(TransferTable table, Operation write) {
        open(table, Kind.TRANSMIT);
        carry(write);
        boolean receipt = needsReceipt(write);
        Packet header = accessHeader(receipt ? PacketType.DC_EAGER_RTW : PacketType.EAGER_RTW, write);
        WorkRequest packet = sender().prepare(WorkRequest.Kind.DATA, header.set(Field.SEND_ID, id));
        sendLast(packet.append(write.payload(), 0, (int) write.length()), receipt ? PacketType.RECEIPT : null);
    }
}
