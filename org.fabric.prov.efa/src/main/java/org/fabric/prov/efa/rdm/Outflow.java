package org.fabric.prov.efa.rdm;

import org.fabric.api.Completion;
import org.fabric.prov.efa.wire.Field;
import org.fabric.prov.efa.wire.Packet;
import org.fabric.prov.efa.wire.PacketType;
import org.fabric.util.endpoint.Denial;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.transfer.Violation;
import org.jspecify.annotations.Nullable;

/** The sending half of long-CTS: a message, a write, or the answer to a read. It sends what each CTS makes room for. */
final class Outflow extends Transfer {
    private long length;
    private long granted;
    private long sent;
    private boolean wantsReceipt;
    private boolean servesRead;
    private boolean owesReadResponse;

    /** The last bytes of a message whose buffer has been closed. */
    private @Nullable Parcel rest;

    /** Sends the request for a message or a write, whose own fields are filled in. It carries none of the bytes. */
    void request(Link link, Operation operation, Packet request) {
        start(link, operation.length(), 0, false);
        carry(operation);
        wantsReceipt = request.type().wantsReceipt();
        request.set(Field.LENGTH, length).set(Field.SEND_ID, id).set(Field.CREDIT_REQUEST, Inflow.WINDOW_PACKETS);
        link.outbox.reply(request);
    }

    void serve(Link link, Extent region, Packet read) {
        long total = read.targets().totalLength();
        start(link, total, Math.min(total, read.get(Field.FIRST_WINDOW)), true);
        serves();
        region.moveTo(this);
        peerId = read.getInt(Field.RECEIVE_ID);
        run();
    }

    @Override
    void received(Packet packet) {
        if (packet.type() == PacketType.CTS) {
            long window = packet.get(Field.WINDOW);
            if (window == 0 || window > length - granted) {
                throw new Violation("a CTS for %d bytes where %d were left", window, length - granted);
            }
            peerId = packet.getInt(Field.RECEIVE_ID);
            granted += window;
            run();
        } else if (packet.type() == PacketType.RECEIPT && wantsReceipt && sent == length) {
            end(null);
        } else if (packet.type() == PacketType.EOR && isMessage()) {
            // The receive has no room for the rest.
            end(null);
        } else {
            super.received(packet);
        }
    }

    @Override
    boolean advance() {
        while (sent < granted || owesReadResponse) {
            if (!outbox().hasRoom(1)) {
                return false;
            }
            sendSegment();
        }
        if (sent == length && servesRead) {
            end(null);
        } else if (sent == length && rest == null) {
            memory.get(0).sourceCopied();
        }
        return true;
    }

    @Override
    void arrived() {
        end(null);
    }

    @Override
    public void abandon(Failure why) {
        long left = length - sent;
        if (!link().isExtended() && isMessage() && transport().budget.canPark(left)) {
            // libfabric has no packet that would end its receive, so the message is sent from a copy.
            rest = transport().parcels.take((int) left);
            transport().budget.park(rest.bytes.capacity());
            memory.get(0).payload().copyTo(sent, rest.bytes, 0, rest.length);
            memory.end(transport().host, why);
        } else {
            abortPeer(servesRead ? Denial.UNKNOWN_KEY : null);
            fail(why);
        }
    }

    @Override
    void recycle(Pools pools) {
        if (rest != null) {
            transport().budget.park(-rest.bytes.capacity());
            transport().parcels.give(rest);
            rest = null;
        }
        pools.outflows.give(this);
    }

    private boolean isMessage() {
        return rest != null || memory.get(0).kind() == Completion.Kind.SEND;
    }

    private void start(Link link, long total, long window, boolean isRead) {
        open(link);
        length = total;
        granted = window;
        sent = 0;
        wantsReceipt = false;
        servesRead = isRead;
        owesReadResponse = isRead;
    }

    private void sendSegment() {
        Packet header = outbox().header(owesReadResponse ? PacketType.READRSP : PacketType.CTSDATA);
        int count = (int) Math.min(granted - sent, transport().channel.packetBytes() - header.headerSize());
        Work work = outbox().take(header.set(Field.SEND_ID, id)
                .set(Field.RECEIVE_ID, peerId)
                .set(Field.OFFSET, sent)
                .set(Field.SEGMENT_LENGTH, count));
        if (rest == null) {
            memory.appendTo(work, sent, count);
        } else {
            work.append(rest.bytes, (int) (rest.length - (length - sent)), count);
        }
        work.isResponse = servesRead;
        sent += count;
        owesReadResponse = false;
        work.transferId = sent == length && !wantsReceipt ? id : NONE;
        outbox().send(work);
    }
}
