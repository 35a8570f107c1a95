package org.fabric.prov.efa.transfer;

import org.fabric.prov.efa.send.WorkRequest;
import org.fabric.prov.efa.stats.Statistics;
import org.fabric.prov.efa.wire.Field;
import org.fabric.prov.efa.wire.Packet;
import org.fabric.prov.efa.wire.PacketType;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.memory.Atomic;
import org.fabric.util.transfer.Violation;

/** The initiator of an atomic. The device has no atomics, so the peer's endpoint applies it. */
public final class AtomicRequest extends ShortRequest {
    AtomicRequest(TransportHost host, Statistics statistics) {
        super(host, statistics);
    }

    /** Sends the packet, for which there must be room. Atomics share the ids, and so the order, of messages. */
    public void start(TransferTable table, Operation operation, int messageId) {
        open(table, Kind.TRANSMIT);
        carry(operation);
        Atomic atomic = operation.atomic();
        PacketType type;
        PacketType answer;
        if (operation.fetches()) {
            type = atomic.compares() ? PacketType.COMPARE_RTA : PacketType.FETCH_RTA;
            answer = PacketType.ATOMRSP;
        } else {
            type = needsReceipt(operation) ? PacketType.DC_WRITE_RTA : PacketType.WRITE_RTA;
            answer = type.wantsReceipt() ? PacketType.RECEIPT : null;
        }
        Packet header = accessHeader(type, operation)
                .set(Field.MESSAGE_ID, messageId)
                .set(Field.DATATYPE, atomic.type().code())
                .set(Field.OPERATION, atomic.operationCode())
                .set(Field.SEND_ID, id)
                .set(Field.RECEIVE_ID, id);
        WorkRequest packet = sender().prepare(WorkRequest.Kind.DATA, header);
        packet.append(operation.payload(), 0, (int) operation.length());
        if (atomic.compares()) {
            packet.append(operation.compare(), 0, (int) operation.length());
        }
        sendLast(packet, answer);
    }

    @Override
    void answered(Packet packet) {
        if (packet.type() != PacketType.ATOMRSP) {
            return;
        }
        Operation operation = memory.get(0);
        if (packet.payloadLength() != operation.length()) {
            throw new Violation("%d bytes in answer to an atomic of %d", packet.payloadLength(), operation.length());
        }
        operation.result().copyFrom(0, packet.bytes(), packet.payloadIndex(), packet.payloadLength());
    }
}
