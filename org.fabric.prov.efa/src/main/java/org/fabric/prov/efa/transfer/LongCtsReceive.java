package org.fabric.prov.efa.transfer;

import java.nio.ByteBuffer;
import org.fabric.prov.efa.stats.Statistic;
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
 * The receiving half of long-CTS: a message, a peer's write, or this endpoint's own read. {@link LongCtsSend} shows the
 * packets. It grants one window at a time, as libfabric expects.
 *
 * <p>libfabric's sender cannot be stopped, so bytes that are not wanted are received and dropped. A sender that speaks
 * the extension is told where a short receive ends.
 */
public final class LongCtsReceive extends Transfer {
    static final int WINDOW_PACKETS = 64;
    private static final int DATA_HEADER_SIZE = 32;

    private final IntIndex.Entry<Transfer> byMessageId = new IntIndex.Entry<>(this);
    private final long windowBytes;
    private Role role = Role.MESSAGE;
    private int messageId;
    private boolean owesReceipt;
    private boolean awaitsResend;

    /** Whether the host has no room for more of the message, so that no further window is granted. */
    private boolean held;

    /** The bytes that the sender has. */
    private long length;

    /** The bytes that will be asked for. */
    private long wanted;

    // The offsets at which the current window starts and ends.
    private long windowStart;
    private long granted;

    /** How many bytes have come. */
    private long received;

    /** The offset after the last byte that has come. Packets overtake each other, so there may be gaps below it. */
    private long filled;

    private enum Role {
        MESSAGE,
        WRITE,
        READ
    }

    LongCtsReceive(TransportHost host, Statistics statistics, int packetBytes) {
        super(host, statistics);
        windowBytes = (long) WINDOW_PACKETS * (packetBytes - DATA_HEADER_SIZE);
    }

    /** Starts a read. One that fits a packet is requested with a SHORT_RTR. */
    public void startRead(TransferTable table, Operation read, boolean fitsPacket) {
        start(table, Role.READ, read.length(), NONE);
        carry(read);
        granted = nextWindow();
        sender().sendOrQueue(accessHeader(fitsPacket ? PacketType.SHORT_RTR : PacketType.LONGCTS_RTR, read)
                .set(Field.LENGTH, length)
                .set(Field.RECEIVE_ID, id)
                .set(Field.FIRST_WINDOW, granted));
    }

    /** Receives a peer's write into the memory that was admitted for it. If there is none, the bytes are dropped. */
    public void serveWrite(TransferTable table, Packet write, TransferMemory admitted) {
        int sendId = write.type().has(Field.SEND_ID) ? write.getInt(Field.SEND_ID) : NONE;
        start(table, Role.WRITE, write.targets().totalLength(), sendId);
        serve(admitted);
        boolean receipt = !memory.isEmpty() && write.type().wantsReceipt();
        accept(receipt, write.bytes(), write.payloadIndex(), write.payloadLength());
    }

    /**
     * Opens it for a message. The caller then calls {@link #accept} or {@link #declineToRead}.
     *
     * @param receive null if the message is to be dropped
     */
    void openMessage(TransferTable table, @Nullable Operation receive, long total, int sendId, int newMessageId) {
        start(table, Role.MESSAGE, total, sendId);
        messageId = newMessageId;
        if (receive != null) {
            statistics.count(Statistic.RECEIVED_LONGCTS);
            carry(receive);
        }
    }

    /** Takes the bytes that came with the request, and grants the first window if there are more. */
    void accept(boolean wantsReceipt, ByteBuffer first, int index, int count) {
        owesReceipt = wantsReceipt;
        granted += count;
        if (role == Role.MESSAGE && peer().isExtended()) {
            wanted = Math.max(granted, memory.isEmpty() ? 0 : memory.get(0).length());
        }
        take(received, first, index, count);
    }

    /** Asks the sender of a long-read message to send by long-CTS what follows the runt. */
    void declineToRead(ByteBuffer runt, int runtLength) {
        memory.fill(0, runt, 0, runtLength);
        granted = runtLength;
        received = runtLength;
        filled = runtLength;
        awaitsResend = true;
        table().awaitingResend.put(messageId, byMessageId);
        table().replies.readNack(peerId(), id);
    }

    @Override
    public void received(Packet packet) {
        if (packet.type() == PacketType.CTSDATA && !awaitsResend) {
            take(packet.get(Field.OFFSET), packet.bytes(), packet.payloadIndex(), packet.payloadLength());
        } else if (packet.type() == PacketType.READRSP && role == Role.READ) {
            setPeerId(packet.getInt(Field.SEND_ID));
            take(0, packet.bytes(), packet.payloadIndex(), packet.payloadLength());
        } else if (packet.isResent() && awaitsResend) {
            acceptResent(packet);
        } else {
            super.received(packet);
        }
    }

    @Override
    public long filled() {
        return role == Role.MESSAGE ? Math.min(filled, memory.get(0).length()) : -1;
    }

    @Override
    public boolean holdBack(boolean isHeld) {
        held = isHeld;
        grantIfDue();
        return true;
    }

    @Override
    public void abandon(Failure why) {
        if (role == Role.WRITE && peer().isExtended()) {
            abortPeer(Denial.after(why));
            fail(why);
        } else {
            // It goes on, and drops the bytes. A receipt would claim that a write has been made.
            owesReceipt &= role != Role.WRITE;
            table().changeKind(this, Kind.RECEIVE);
            memory.end(why);
            holdBack(false);
        }
    }

    @Override
    void release() {
        table().awaitingResend.remove(byMessageId);
    }

    private void start(TransferTable table, Role newRole, long total, int sendId) {
        open(table, newRole == Role.READ ? Kind.TRANSMIT : Kind.RECEIVE);
        setPeerId(sendId);
        role = newRole;
        messageId = 0;
        owesReceipt = false;
        awaitsResend = false;
        held = false;
        length = total;
        wanted = total;
        windowStart = 0;
        granted = 0;
        received = 0;
        filled = 0;
    }

    private void acceptResent(Packet request) {
        if (request.get(Field.LENGTH) != length || request.payloadLength() > length - received) {
            throw new Violation("a message again with another length");
        }
        awaitsResend = false;
        table().awaitingResend.remove(byMessageId);
        setPeerId(request.getInt(Field.SEND_ID));
        accept(request.type().wantsReceipt(), request.bytes(), request.payloadIndex(), request.payloadLength());
    }

    private void take(long offset, ByteBuffer bytes, int index, int count) {
        if (offset < windowStart || count > granted - offset || count > granted - received) {
            throw new Violation("%d bytes at offset %d, outside their window", count, offset);
        }
        memory.fill(offset, bytes, index, count);
        received += count;
        filled = Math.max(filled, offset + count);
        if (role == Role.READ) {
            statistics.countDrained();
        }
        if (received == wanted) {
            finish();
        } else {
            grantIfDue();
        }
    }

    private void grantIfDue() {
        if (received == granted && !held && !awaitsResend) {
            long window = nextWindow();
            windowStart = granted;
            granted += window;
            table().replies.clearToSend(peerId(), id, window, role == Role.READ);
        }
    }

    private void finish() {
        if (role == Role.WRITE && memory.damage() != null) {
            abortPeer(Denial.OUT_OF_RANGE);
        } else if (wanted < length) {
            table().replies.endOfRead(peerId(), id);
        } else if (owesReceipt) {
            table().replies.receipt(peerId(), messageId);
        }
        end(null);
    }

    private long nextWindow() {
        return Math.min(wanted - granted, windowBytes);
    }
}
