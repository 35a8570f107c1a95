package org.fabric.prov.efa.transfer;

import org.fabric.prov.efa.send.WorkRequest;
import org.fabric.prov.efa.stats.Statistics;
import org.fabric.prov.efa.wire.Field;
import org.fabric.prov.efa.wire.Packet;
import org.fabric.prov.efa.wire.PacketType;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.memory.HostBuffer;

/**
 * The sender of an eager message, which is one packet, or of a medium message, which is several that leave at once. A
 * confirmed message asks for a RECEIPT, which the peer sends once its endpoint has taken the message.
 */
public final class EagerOrMediumSend extends ShortRequest {
    /** What the receiver needs for a waiting message beside its payload. */
    public static final int OVERHEAD_BYTES = 256;

    private int unconfirmedBytes;

    EagerOrMediumSend(TransportHost host, Statistics statistics) {
        super(host, statistics);
    }

    /** Sends a message in segments of at most {@code segmentBytes}. There must be room for all of them. */
    public void start(TransferTable table, Operation send, int messageId, int segmentBytes, boolean confirmed) {
        open(table, Kind.TRANSMIT);
        carry(send);
        int length = (int) send.length();
        countUnconfirmed(confirmed ? OVERHEAD_BYTES + length : 0);
        PacketType eager = confirmed ? PacketType.DC_EAGER_RTM : PacketType.EAGER_RTM;
        PacketType medium = confirmed ? PacketType.DC_MEDIUM_RTM : PacketType.MEDIUM_RTM;
        Packet header = messageHeader(length <= segmentBytes ? eager : medium, send, messageId)
                .set(Field.SEND_ID, id)
                .set(Field.LENGTH, length);
        int offset = 0;
        for (; length - offset > segmentBytes; offset += segmentBytes) {
            sender().send(segment(header, offset, segmentBytes), NONE);
        }
        sendLast(segment(header, offset, length - offset), confirmed ? PacketType.RECEIPT : null);
    }

    /** Sends an injected message that must be confirmed, with the headers of a DC_EAGER_RTM. There must be room. */
    public void inject(TransferTable table, Packet header, HostBuffer buffer, long offset, int length) {
        open(table, Kind.INJECT);
        countUnconfirmed(OVERHEAD_BYTES + length);
        WorkRequest packet = sender().prepare(WorkRequest.Kind.DATA, header.set(Field.SEND_ID, id));
        sendLast(packet.append(buffer, offset, length), PacketType.RECEIPT);
    }

    @Override
    void release() {
        table().addUnconfirmed(-unconfirmedBytes);
    }

    private void countUnconfirmed(int bytes) {
        unconfirmedBytes = bytes;
        table().addUnconfirmed(bytes);
    }

    private WorkRequest segment(Packet header, int offset, int count) {
        WorkRequest.Kind packetKind = header.type().wantsReceipt() ? WorkRequest.Kind.DATA : WorkRequest.Kind.MESSAGE;
        return sender().prepare(packetKind, header.set(Field.OFFSET, offset))
                .append(memory.get(0).payload(), offset, count);
    }
}
