package org.fabric.prov.efa.rdm;

import org.fabric.prov.efa.wire.Field;
import org.fabric.prov.efa.wire.Packet;
import org.fabric.prov.efa.wire.PacketType;
import org.fabric.util.endpoint.Envelope;
import org.fabric.util.transfer.Violation;

/** Takes messages, whole and in order, to the endpoint's matcher. */
final class Recipient {
    private final RdmTransport transport;
    private final Envelope envelope = new Envelope();

    /** What waiting long messages hold beside the matcher's own account. It has the same limit. */
    private long firstBytes;

    Recipient(RdmTransport transport) {
        this.transport = transport;
    }

    /** Returns false if there is no room for the message yet. */
    boolean take(Link link, Packet message) {
        boolean taken = offer(link, message);
        if (taken && message.type() == PacketType.RUNTREAD_RTM) {
            transport.count(Statistic.RUNTS);
        }
        return taken;
    }

    /** A runt that is all of its message leaves nothing to read, and so is a medium message. */
    private boolean offer(Link link, Packet message) {
        PacketType type = message.type();
        boolean medium = type.has(Field.OFFSET);
        if (type.has(Field.LENGTH) && !(medium && message.payloadLength() == message.get(Field.LENGTH))) {
            return announce(link, message);
        }
        describe(message, message.payloadLength());
        if (!transport.host.deliver(link.source, envelope, message.bytes(), message.payloadIndex(), link.hasFailed())) {
            return false;
        }
        transport.count(medium ? Statistic.RECEIVED_MEDIUM : Statistic.RECEIVED_EAGER);
        if (type.wantsReceipt()) {
            link.outbox.receipt(message.getInt(Field.SEND_ID), message.getInt(Field.MESSAGE_ID));
        }
        return true;
    }

    /** Takes the second request for a message that was matched already, and that this endpoint declined to read. */
    void resent(Link link, Packet request) {
        int messageId = request.getInt(Field.MESSAGE_ID);
        Transfer awaiting = link.transfers.search(
                transfer -> transfer instanceof Inflow inflow && inflow.awaitsResendOf(messageId));
        if (!request.type().has(Field.CREDIT_REQUEST)) {
            throw new Violation("a %s in answer to a READ_NACK", request.type());
        }
        if (awaiting instanceof Inflow inflow) {
            inflow.resent(request);
        } else {
            // The sender's ABORT has overtaken it.
            transport.count(Statistic.PACKETS_DROPPED);
        }
    }

    Parcel keepFirstBytes(Packet request) {
        Parcel parcel = transport.parcels.copyOf(request.bytes(), request.payloadIndex(), request.payloadLength());
        firstBytes += parcel.bytes.capacity();
        return parcel;
    }

    void dropFirstBytes(Parcel parcel) {
        firstBytes -= parcel.bytes.capacity();
        transport.parcels.give(parcel);
    }

    private boolean announce(Link link, Packet request) {
        long length = request.get(Field.LENGTH);
        boolean toRead = request.type().has(Field.SOURCE_COUNT);
        if ((toRead && request.sources().totalLength() != length)
                || request.payloadLength() > (request.type() == PacketType.LONGREAD_RTM ? 0 : length)) {
            throw new Violation("a %s whose parts do not add up to its %d bytes", request.type(), length);
        }
        if (toRead && !transport.abilities.canRead()) {
            throw new Violation("a message to be read by RDMA, which this device cannot do");
        }
        if (link.hasFailed()) {
            return true;
        }
        if (request.payloadLength() > 0
                && firstBytes > transport.host.engine().settings().unexpectedLimit()) {
            return false;
        }
        describe(request, length);
        return transport.pools.announcements.take().announce(link, request, envelope);
    }

    private void describe(Packet message, long length) {
        envelope.set(message.isTagged(), message.tag(), message.hasData(), message.data(), length);
    }
}
