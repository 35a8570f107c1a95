package org.fabric.prov.efa.rdm;

import java.nio.ByteBuffer;
import org.fabric.prov.efa.wire.Field;
import org.fabric.prov.efa.wire.Packet;
import org.fabric.prov.efa.wire.PacketType;
import org.fabric.util.endpoint.Envelope;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.Rendezvous;
import org.fabric.util.transfer.Ranges;
import org.jspecify.annotations.Nullable;

/** A long message from its request until a receive takes it. The matcher holds it meanwhile. */
final class Announcement extends Transfer {
    private static final ByteBuffer NO_BYTES = ByteBuffer.allocate(0);

    private final Ranges sources = new Ranges();
    private final Rendezvous rendezvous = new Rendezvous() {
        @Override
        protected void start(Operation receive) {
            take(receive);
        }

        @Override
        protected void discard() {
            take(null);
        }
    };

    private PacketType type = PacketType.LONGCTS_RTM;
    private long length;
    private int messageId;

    /** libfabric fills the request of a long-CTS message with its first bytes, and may send a runt ahead of a read. */
    private @Nullable Parcel firstBytes;

    /** Offers a message to the matcher, and returns false if that has no room. */
    boolean announce(Link link, Packet request, Envelope envelope) {
        open(link);
        type = request.type();
        length = request.get(Field.LENGTH);
        messageId = request.getInt(Field.MESSAGE_ID);
        peerId = request.getInt(Field.SEND_ID);
        sources.set(request.sources());
        if (request.payloadLength() > 0) {
            firstBytes = transport().recipient.keepFirstBytes(request);
        }
        if (transport().host.announce(link.source, envelope, rendezvous)) {
            return true;
        }
        end(null);
        return false;
    }

    @Override
    boolean awaitsPeer() {
        return false;
    }

    @Override
    boolean isTransmit() {
        return false;
    }

    @Override
    void fail(Failure why) {
        transport().host.withdraw(rendezvous, why);
        end(why);
    }

    @Override
    void recycle(Pools pools) {
        if (firstBytes != null) {
            transport().recipient.dropFirstBytes(firstBytes);
            firstBytes = null;
        }
        pools.announcements.give(this);
    }

    private void take(@Nullable Operation receive) {
        link().liveness.watch();
        ByteBuffer bytes = firstBytes == null ? NO_BYTES : firstBytes.bytes;
        int count = firstBytes == null ? 0 : firstBytes.length;
        if (!type.has(Field.SOURCE_COUNT)) {
            inflow(receive).accept(type.wantsReceipt(), bytes, 0, count);
        } else if (receive == null) {
            outbox().endOfRead(peerId, id);
        } else if (!transport().pools.fetches.take().start(link(), receive, sources, peerId, bytes, count)) {
            inflow(receive).declineToRead(bytes, count);
        }
        end(null);
    }

    private Inflow inflow(@Nullable Operation receive) {
        Inflow inflow = transport().pools.inflows.take().open(link(), Inflow.Role.MESSAGE, length, peerId, messageId);
        if (receive != null) {
            transport().count(Statistic.RECEIVED_LONGCTS);
            inflow.carry(receive);
        }
        return inflow;
    }
}
