package org.fabric.prov.efa.rdm;

import java.nio.ByteBuffer;
import org.fabric.prov.efa.wire.Field;
import org.fabric.prov.efa.wire.Packet;
import org.fabric.prov.efa.wire.PacketType;
import org.fabric.util.endpoint.Denial;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.transfer.Violation;

/**
 * The receiving half of long-CTS: a message, a peer's write, or a read of this endpoint's. It grants one window at a
 * time, as libfabric expects. Its sender cannot be stopped, so bytes that are not wanted are taken and dropped; one
 * that knows the extension is told where a receive ends.
 */
final class Inflow extends Transfer {
    static final int WINDOW_PACKETS = 64;
    private static final int DATA_HEADER_SIZE = 32;

    enum Role {
        MESSAGE,
        WRITE,
        READ
    }

    private Role role = Role.MESSAGE;
    private long length;
    private long wanted;
    private long windowStart;
    private long granted;
    private long received;
    private long filled;
    private int messageId;
    private boolean owesReceipt;
    private boolean awaitsResend;

    /** Opens it for a sender's transfer. The caller adds the memory, and then starts it in one of the ways below. */
    Inflow open(Link link, Role newRole, long total, int sendId, int newMessageId) {
        open(link);
        role = newRole;
        length = total;
        wanted = total;
        peerId = sendId;
        messageId = newMessageId;
        windowStart = 0;
        granted = 0;
        received = 0;
        filled = 0;
        owesReceipt = false;
        awaitsResend = false;
        return this;
    }

    /** Starts with the bytes that came with the request. */
    void accept(boolean wantsReceipt, ByteBuffer first, int index, int count) {
        owesReceipt = wantsReceipt;
        granted += count;
        if (role == Role.MESSAGE && link().isExtended()) {
            wanted = Math.max(granted, memory.isEmpty() ? 0 : memory.get(0).length());
        }
        take(received, first, index, count);
    }

    /** Starts a read, with a request that names the region. */
    void request(Packet read) {
        granted = window();
        outbox().reply(read.set(Field.LENGTH, length).set(Field.RECEIVE_ID, id).set(Field.FIRST_WINDOW, granted));
    }

    /** Starts by asking the sender of a long-read message to send what follows its runt after all. */
    void declineToRead(ByteBuffer runt, int runtLength) {
        memory.fill(0, runt, 0, runtLength);
        granted = runtLength;
        received = runtLength;
        filled = runtLength;
        awaitsResend = true;
        outbox().declineToRead(peerId, id);
    }

    boolean awaitsResendOf(int wantedMessageId) {
        return awaitsResend && messageId == wantedMessageId;
    }

    void resent(Packet request) {
        if (request.get(Field.LENGTH) != length || request.payloadLength() > length - received) {
            throw new Violation("a message again with another length");
        }
        awaitsResend = false;
        peerId = request.getInt(Field.SEND_ID);
        accept(request.type().wantsReceipt(), request.bytes(), request.payloadIndex(), request.payloadLength());
    }

    /** Packets overtake each other, so there may be gaps below it, which later ones fill. */
    @Override
    public long filled() {
        return role == Role.MESSAGE ? Math.min(filled, memory.get(0).length()) : -1;
    }

    @Override
    boolean isTransmit() {
        return role == Role.READ && !memory.isEmpty();
    }

    @Override
    void received(Packet packet) {
        if (packet.type() == PacketType.CTSDATA && !awaitsResend) {
            take(packet.get(Field.OFFSET), packet.bytes(), packet.payloadIndex(), packet.payloadLength());
        } else if (packet.type() == PacketType.READRSP && role == Role.READ) {
            peerId = packet.getInt(Field.SEND_ID);
            take(0, packet.bytes(), packet.payloadIndex(), packet.payloadLength());
        } else {
            super.received(packet);
        }
    }

    @Override
    public void abandon(Failure why) {
        if (role == Role.WRITE && link().isExtended()) {
            abortPeer(Denial.UNKNOWN_KEY);
            fail(why);
        } else {
            // A receipt would say that a write has been made.
            owesReceipt &= role != Role.WRITE;
            memory.end(transport().host, why);
        }
    }

    @Override
    void recycle(Pools pools) {
        pools.inflows.give(this);
    }

    private void take(long offset, ByteBuffer bytes, int index, int count) {
        if (offset < windowStart || count > granted - offset || count > granted - received) {
            throw new Violation("%d bytes at offset %d, outside their window", count, offset);
        }
        memory.fill(offset, bytes, index, count);
        received += count;
        filled = Math.max(filled, offset + count);
        if (role == Role.READ) {
            transport().drained++;
        }
        if (received == wanted) {
            if (wanted < length) {
                outbox().endOfRead(peerId, id);
            } else if (owesReceipt) {
                outbox().receipt(peerId, messageId);
            }
            end(null);
        } else if (received == granted) {
            long window = window();
            windowStart = granted;
            granted += window;
            outbox().reply(outbox().header(PacketType.CTS)
                    .forRead(role == Role.READ)
                    .set(Field.SEND_ID, peerId)
                    .set(Field.RECEIVE_ID, id)
                    .set(Field.WINDOW, window));
        }
    }

    private long window() {
        return Math.min(
                wanted - granted, (long) WINDOW_PACKETS * (transport().channel.packetBytes() - DATA_HEADER_SIZE));
    }
}
