package org.fabric.prov.efa.rdm;

import java.nio.ByteBuffer;
import org.fabric.prov.efa.wire.Field;
import org.fabric.prov.efa.wire.Packet;
import org.fabric.prov.efa.wire.PacketType;
import org.fabric.util.endpoint.Denial;
import org.fabric.util.endpoint.Envelope;
import org.fabric.util.transfer.Reasons;
import org.fabric.util.transfer.Violation;
import org.fabric.util.verbs.Gid;
import org.jspecify.annotations.Nullable;

/**
 * Hands each packet to the part that it is for. A packet that breaks the protocol ends its sender's link, and no other.
 */
final class Dispatcher {
    private final RdmTransport transport;
    private final Packet packet = new Packet();
    private final Envelope envelope = new Envelope();

    Dispatcher(RdmTransport transport) {
        this.transport = transport;
    }

    void received(ByteBuffer bytes, int index, int length, @Nullable Gid gid, int queuePair) {
        Link link = null;
        try {
            link = transport.links.from(packet.read(bytes, index, length), gid, queuePair);
            if (link != null && !link.hasFailed()) {
                link.received(packet);
                dispatch(link);
                return;
            }
            if (link != null && packet.type() != PacketType.GOODBYE) {
                link.turnAway(packet);
            }
        } catch (Violation violation) {
            link = link != null ? link : transport.links.suspect(gid, queuePair);
            if (link != null) {
                link.violated(violation);
            }
        }
        transport.count(Statistic.PACKETS_DROPPED);
    }

    /** Reports a write that a peer's device has made, with remote data. */
    void written(int length, int immediate, @Nullable Gid gid, int queuePair) {
        Link link = transport.links.latest(gid, queuePair);
        envelope.set(false, 0, true, Integer.toUnsignedLong(immediate), length);
        transport.host.reportWrite(link == null ? null : link.source, envelope);
    }

    private void dispatch(Link link) {
        switch (packet.type()) {
            case CTS, EOR, RECEIPT, READ_NACK -> forward(link, Field.SEND_ID);
            case CTSDATA, READRSP, ATOMRSP -> forward(link, Field.RECEIVE_ID);
            case HANDSHAKE -> {
                link.credits.consumed(0);
                link.pump();
            }
            case CREDIT -> {
                link.credits.returned(packet.getInt(Field.CONSUMED));
                link.pump();
            }
            case ABORT -> abort(link);
            case INQUIRY -> transport.responder.inquire(link, packet);
            case GOODBYE -> link.dismissed(packet);
            default -> request(link);
        }
    }

    private void request(Link link) {
        if (packet.isResent()) {
            transport.recipient.resent(link, packet);
        } else if (!packet.isProbe()) {
            link.credits.arrived();
            link.backlog.add(packet);
        }
    }

    /** A transfer that was given up here is unknown, and its other half learns that when it asks for more. */
    private void forward(Link link, Field id) {
        Transfer transfer = link.transfers.find(packet.getInt(id));
        if (transfer != null) {
            transfer.received(packet);
            return;
        }
        transport.count(Statistic.PACKETS_DROPPED);
        if (packet.type() == PacketType.CTS || packet.type() == PacketType.READ_NACK) {
            // This can overtake the first ABORT, so it repeats the reason: a read is given up only with its region.
            Denial denial = packet.isForRead() ? Denial.UNKNOWN_KEY : null;
            link.outbox.abort(packet.getInt(Field.RECEIVE_ID), Transfer.NONE, denial);
        }
    }

    private void abort(Link link) {
        int id = packet.getInt(Field.YOUR_ID);
        int peerId = packet.getInt(Field.MY_ID);
        Transfer transfer = id != Transfer.NONE
                ? link.transfers.find(id)
                : link.transfers.search(other -> other.peerId == peerId && peerId != Transfer.NONE);
        if (transfer != null) {
            transfer.aborted(Reasons.denial(packet.getInt(Field.REASON)));
        }
    }
}
