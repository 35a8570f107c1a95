package org.fabric.prov.efa.transfer;

import org.fabric.prov.efa.heap.HeapBudget;
import org.fabric.prov.efa.heap.PacketCopy;
import org.fabric.prov.efa.send.WorkRequest;
import org.fabric.prov.efa.stats.Statistics;
import org.fabric.prov.efa.wire.Field;
import org.fabric.prov.efa.wire.Packet;
import org.fabric.prov.efa.wire.PacketType;
import org.fabric.util.endpoint.Denial;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.transfer.Violation;
import org.jspecify.annotations.Nullable;

/**
 * The sending half of long-CTS: a message, a write, or the answer to a peer's read. It sends only what the receiver has
 * granted with a CTS (clear to send).
 *
 * <pre>
 *  sender                       receiver
 *    | -- LONGCTS_RTM or _RTW --&gt; |     a read starts instead with an RTR from the receiver, which grants
 *    | &lt;-- CTS ------------------ |     the first window, and its first data packet is a READRSP
 *    | -- CTSDATA, a window ----&gt; |
 *    | &lt;-- CTS, and so on ------- |
 *    | &lt;-- RECEIPT, if asked for  |
 * </pre>
 */
public final class LongCtsSend extends Transfer {
    private final HeapBudget heap;
    private final int packetBytes;
    private Role role = Role.MESSAGE;
    private long length;
    private long granted;
    private long sent;
    private boolean wantsReceipt;
    private boolean owesReadResponse;

    /** The last bytes of a message whose buffer has been closed. */
    private @Nullable PacketCopy rest;

    private enum Role {
        MESSAGE,
        WRITE,
        READ
    }

    LongCtsSend(TransportHost host, Statistics statistics, HeapBudget heap, int packetBytes) {
        super(host, statistics);
        this.heap = heap;
        this.packetBytes = packetBytes;
    }

    public void startMessage(TransferTable table, Operation send, int messageId) {
        start(table, Role.MESSAGE, send.length());
        request(send, messageHeader(messageType(send), send, messageId));
    }

    public void startWrite(TransferTable table, Operation write) {
        start(table, Role.WRITE, write.length());
        request(write, accessHeader(needsReceipt(write) ? PacketType.DC_LONGCTS_RTW : PacketType.LONGCTS_RTW, write));
    }

    /** Answers a peer's read from the memory that was admitted for it. */
    public void serveRead(TransferTable table, Packet read, TransferMemory admitted) {
        start(table, Role.READ, read.targets().totalLength());
        serve(admitted);
        setPeerId(read.getInt(Field.RECEIVE_ID));
        granted = Math.min(length, read.get(Field.FIRST_WINDOW));
        run();
    }

    /** Sends a message again, under its first id, whose receiver has declined to read it. */
    void resendMessage(TransferTable table, Operation send, int messageId, int receiveId) {
        start(table, Role.MESSAGE, send.length());
        setPeerId(receiveId);
        request(send, messageHeader(messageType(send), send, messageId).resent(true));
    }

    @Override
    public void received(Packet packet) {
        if (packet.type() == PacketType.CTS) {
            long window = packet.get(Field.WINDOW);
            if (window == 0 || window > length - granted) {
                throw new Violation("a CTS for %d bytes where %d were left", window, length - granted);
            }
            setPeerId(packet.getInt(Field.RECEIVE_ID));
            granted += window;
            run();
        } else if (packet.type() == PacketType.RECEIPT && wantsReceipt && sent == length) {
            end(null);
        } else if (packet.type() == PacketType.EOR && role == Role.MESSAGE) {
            // The receive has no room for the rest.
            end(null);
        } else {
            super.received(packet);
        }
    }

    @Override
    public void abandon(Failure why) {
        long left = length - sent;
        if (!peer().isExtended() && role == Role.MESSAGE && heap.canPark(left)) {
            // libfabric has no packet that would end its receive, so the rest of the message is sent from a copy.
            rest = heap.park((int) left);
            memory.get(0).payload().copyTo(sent, rest.bytes(), 0, rest.length());
            if (memory.damage() == null) {
                memory.end(why);
                return;
            }
        }
        giveUp(why);
    }

    @Override
    boolean advance() {
        while (sent < granted || owesReadResponse) {
            if (!sender().hasRoom(1)) {
                return false;
            }
            Failure damage = sendSegment();
            if (damage != null) {
                giveUp(damage);
                return true;
            }
        }
        if (sent == length && role == Role.READ) {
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
    void release() {
        if (rest != null) {
            heap.unpark(rest);
            rest = null;
        }
    }

    private static PacketType messageType(Operation send) {
        return send.wantsDelivery() ? PacketType.DC_LONGCTS_RTM : PacketType.LONGCTS_RTM;
    }

    private void start(TransferTable table, Role newRole, long total) {
        open(table, Kind.TRANSMIT);
        role = newRole;
        length = total;
        granted = 0;
        sent = 0;
        wantsReceipt = false;
        owesReadResponse = newRole == Role.READ;
    }

    /** Sends the request, which carries none of the bytes. */
    private void request(Operation operation, Packet header) {
        carry(operation);
        wantsReceipt = header.type().wantsReceipt();
        sender().sendOrQueue(header.set(Field.LENGTH, length)
                .set(Field.SEND_ID, id)
                .set(Field.CREDIT_REQUEST, LongCtsReceive.WINDOW_PACKETS));
    }

    private void giveUp(Failure why) {
        abortPeer(role == Role.READ ? Denial.after(why) : null);
        fail(why);
    }

    /** Returns null, or why its bytes could not be copied. Nothing is sent then. */
    private @Nullable Failure sendSegment() {
        Packet header = sender().header(owesReadResponse ? PacketType.READRSP : PacketType.CTSDATA);
        int count = (int) Math.min(granted - sent, packetBytes - header.headerSize());
        header.set(Field.SEND_ID, id)
                .set(Field.RECEIVE_ID, peerId())
                .set(Field.OFFSET, sent)
                .set(Field.SEGMENT_LENGTH, count);
        WorkRequest packet =
                sender().prepare(role == Role.READ ? WorkRequest.Kind.READ_DATA : WorkRequest.Kind.DATA, header);
        if (rest == null) {
            memory.appendTo(packet, sent, count);
        } else {
            packet.append(rest.bytes(), (int) (rest.length() - (length - sent)), count);
        }
        Failure damage = memory.damage();
        if (damage != null) {
            sender().release(packet);
            return damage;
        }
        sent += count;
        owesReadResponse = false;
        sender().send(packet, sent == length && !wantsReceipt ? id : NONE);
        return null;
    }
}
