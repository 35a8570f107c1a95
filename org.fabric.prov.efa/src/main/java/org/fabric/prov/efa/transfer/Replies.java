package org.fabric.prov.efa.transfer;

import java.nio.ByteBuffer;
import org.fabric.prov.efa.peer.RemoteEndpoint;
import org.fabric.prov.efa.send.PeerSender;
import org.fabric.prov.efa.stats.Statistic;
import org.fabric.prov.efa.stats.Statistics;
import org.fabric.prov.efa.wire.Field;
import org.fabric.prov.efa.wire.Packet;
import org.fabric.prov.efa.wire.PacketType;
import org.fabric.util.endpoint.Denial;
import org.fabric.util.transfer.Reasons;
import org.jspecify.annotations.Nullable;

/** Sends the packets that answer one peer's transfers. They leave at once, or as soon as there is room. */
public final class Replies {
    private final RemoteEndpoint peer;
    private final PeerSender sender;
    private final Statistics statistics;

    public Replies(RemoteEndpoint peer, PeerSender sender, Statistics statistics) {
        this.peer = peer;
        this.sender = sender;
        this.statistics = statistics;
    }

    /** Says that a message has been taken, or that an access has been made. */
    public void receipt(int sendId, int messageId) {
        sender.sendOrQueue(
                sender.header(PacketType.RECEIPT).set(Field.SEND_ID, sendId).set(Field.MESSAGE_ID, messageId));
    }

    /** Returns the values that an atomic found, which are the first bytes of a buffer. */
    public void atomicResponse(int receiveId, ByteBuffer values, int length) {
        Packet header = sender.header(PacketType.ATOMRSP);
        sender.sendOrQueue(header.set(Field.RECEIVE_ID, receiveId).set(Field.SEGMENT_LENGTH, length), values, length);
    }

    /** Declines to read by RDMA, so that the sender uses long-CTS instead. */
    public void readNack(int sendId, int receiveId) {
        statistics.count(Statistic.NACKS_SENT);
        sender.sendOrQueue(header(PacketType.READ_NACK, sendId, receiveId));
    }

    /** Ends a transfer of a peer that speaks the extension. libfabric has no packet for that, and so is sent nothing. */
    public void abort(int peerId, int ownId, @Nullable Denial denial) {
        if (peer.isExtended()) {
            sender.sendOrQueue(sender.header(PacketType.ABORT)
                    .set(Field.YOUR_ID, peerId)
                    .set(Field.MY_ID, ownId)
                    .set(Field.REASON, Reasons.of(denial)));
        }
    }

    /** Sends a CTS (clear to send), which lets the sender send a window of bytes more. */
    void clearToSend(int sendId, int receiveId, long window, boolean forRead) {
        sender.sendOrQueue(
                header(PacketType.CTS, sendId, receiveId).forRead(forRead).set(Field.WINDOW, window));
    }

    /** Sends an EOR (end of read), which says that no more of a message is wanted. */
    void endOfRead(int sendId, int receiveId) {
        sender.sendOrQueue(header(PacketType.EOR, sendId, receiveId));
    }

    private Packet header(PacketType type, int sendId, int receiveId) {
        return sender.header(type).set(Field.SEND_ID, sendId).set(Field.RECEIVE_ID, receiveId);
    }
}
