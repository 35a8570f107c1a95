package org.fabric.prov.efa.rdm;

import org.fabric.prov.efa.wire.Field;
import org.fabric.prov.efa.wire.Packet;
import org.fabric.prov.efa.wire.PacketType;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.verbs.Pins;

/** The sending half of long-read: a message whose receiver reads it by RDMA, or else asks for it by long-CTS. */
final class ReadOffer extends Transfer {
    private final Pins pins = new Pins();
    private int messageId;

    /** Sends the request, or returns false if the memory cannot be offered. */
    boolean start(Link link, Operation send) {
        if (!pins.offer(link.transport.lender, send.payload())) {
            link.transport.pools.readOffers.give(this);
            return false;
        }
        open(link);
        carry(send);
        link.credits.expectReading(send.length());
        messageId = link.nextMessageId++;
        Packet request = Initiator.message(link, PacketType.LONGREAD_RTM, send, messageId);
        request.sources().set(pins.ranges());
        link.outbox.reply(request.set(Field.LENGTH, send.length()).set(Field.SEND_ID, id));
        return true;
    }

    @Override
    void received(Packet packet) {
        if (packet.type() == PacketType.READ_NACK) {
            transport().count(Statistic.NACKS_RECEIVED);
            Operation send = memory.surrender();
            PacketType type = send.wantsDelivery() ? PacketType.DC_LONGCTS_RTM : PacketType.LONGCTS_RTM;
            Outflow outflow = transport().pools.outflows.take();
            outflow.request(
                    link(),
                    send,
                    Initiator.message(link(), type, send, messageId).resent(true));
            outflow.peerId = packet.getInt(Field.RECEIVE_ID);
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
    void recycle(Pools pools) {
        pins.release();
        pools.readOffers.give(this);
    }
}
