package org.fabric.prov.verbs.rxm;

import static java.util.Objects.requireNonNull;

import java.util.ArrayDeque;
import org.fabric.prov.verbs.rxm.wire.Packet;
import org.fabric.prov.verbs.rxm.wire.PacketType;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.transfer.Violation;
import org.jspecify.annotations.Nullable;

/** What a link has to send, in queues that do not wait for each other. */
final class Outbox {
    /** In place of a transfer's id, marks the work of an injected message. */
    static final int INJECTED = -2;

    /** The control word of a receipt from an endpoint that has room for unexpected messages. */
    static final long HAS_ROOM = 1;

    private static final int MAX_EARLY_INJECTS = 64;
    private static final int MAX_OWED_REPLIES = 1 << 16;

    /**
     * The peer was full when it connected, and has not had room since. It need not keep a message whose sender closes, so a
     * send succeeds only on a receipt.
     */
    boolean needsReceipts;

    /** The same holds of this end, as the peer has been told. */
    boolean demandsReceipts;

    private final RxmLink link;
    private final ArrayDeque<Reply> replies = new ArrayDeque<>(4);
    private final ArrayDeque<Transfer> requests = new ArrayDeque<>(4);
    private final ArrayDeque<Transfer> streams = new ArrayDeque<>(4);
    private final ArrayDeque<Transfer> rdma = new ArrayDeque<>(4);
    private Pipe.@Nullable Work started;
    private int injects;

    /** A packet that is all header. */
    static final class Reply {
        private PacketType type = PacketType.DONE;
        private long id;
        private long control;
        private long length;
    }

    Outbox(RxmLink link) {
        this.link = link;
    }

    /**
     * Starts a packet, or returns null if there is no room. Nothing is used up unless it is sent, before another
     * starts.
     */
    @Nullable
    Packet start(PacketType type, int payloadLength) {
        if (!(type.isRequest() ? link.takesRequests() : link.isUp())) {
            return null;
        }
        if (type != PacketType.CREDIT && link.credits().isUpdateWorthwhile()) {
            sendUpdate();
        }
        if (!link.credits().allow(type)) {
            return null;
        }
        Pipe.Work work = link.pipe().reserve(Packet.overhead(type) + payloadLength);
        started = work;
        return work == null
                ? null
                : link.transport.writer.start(work.bytes(), work.index, type, payloadLength, link.connectionNumber());
    }

    /** Sends the packet that was started last. The transfer with this id, if any, hears when it has arrived. */
    void send(Packet packet, int transferId) {
        link.credits().spend();
        Pipe.Work work = requireNonNull(started);
        work.length = packet.size();
        link.pipe().send(work, transferId);
    }

    /** Takes the credit for a write with an immediate, which uses up a receive as a request does. */
    boolean spendCredit() {
        boolean allowed = link.credits().allow(PacketType.EAGER);
        if (allowed) {
            link.credits().spend();
        }
        return allowed;
    }

    /** Injects wait only for the connection, which takes as long as the peer does not poll, or for receipts. */
    boolean inject(boolean tagged, long tag, boolean hasData, long data, HostBuffer buffer, long offset, int length) {
        Packet packet = requests.isEmpty() && !needsReceipts ? start(PacketType.EAGER, length) : null;
        if (packet != null) {
            buffer.copyTo(offset, packet.bytes(), packet.payloadIndex(), length);
            send(packet.length(length).tag(tagged, tag).data(hasData, data), INJECTED);
            link.transport.count(Statistic.SENT_EAGER);
        } else if ((needsReceipts || !link.takesRequests()) && injects < MAX_EARLY_INJECTS) {
            link.transport.pools.sends.take().start(link, tagged, tag, hasData, data, buffer, offset, length);
        } else {
            link.refused = true;
            link.awaited();
            return false;
        }
        injects++;
        if (packet == null) {
            pump();
        }
        return true;
    }

    void injectArrived() {
        injects--;
    }

    /** Returns how many injected messages are not known to have arrived. */
    int injects() {
        return injects;
    }

    void queueRequest(Transfer transfer) {
        enter(requests, transfer);
    }

    void queueStream(Transfer transfer) {
        enter(streams, transfer);
    }

    void queueRdma(Transfer transfer) {
        enter(rdma, transfer);
    }

    void done(long peerId) {
        reply(PacketType.DONE, peerId, 0, 0);
    }

    /** Confirms a message that has been delivered, if its last packet asks for that. */
    void acknowledge(Packet last) {
        if (link.wantsReceipt(last)) {
            boolean full = link.transport.isFull();
            demandsReceipts &= full;
            reply(PacketType.DONE, last.id(), full ? 0 : HAS_ROOM, 0);
        }
    }

    void reply(PacketType type, long id, long control, long length) {
        Reply reply = link.transport.pools.replies.take();
        reply.type = type;
        reply.id = id;
        reply.control = control;
        reply.length = length;
        replies.addLast(reply);
        link.schedule();
    }

    /** Returns whether the peer asks without taking the answers. */
    boolean owesTooMuch() {
        return replies.size() + link.transfers.size() > MAX_OWED_REPLIES;
    }

    /** Requests stop at half as many, so only a peer that makes replies up gets here. */
    void checkOwed() {
        if (replies.size() > 2 * MAX_OWED_REPLIES) {
            throw new Violation("packets that want %d answers, and no credits for them", replies.size());
        }
    }

    boolean isFlushed() {
        return injects == 0 && replies.isEmpty() && link.isIdle() && !link.transfers.anyMatch(Transfer::isTransmit);
    }

    /** Returns a number that changes as the peer takes this endpoint's data. Probes and replies do not count. */
    long drained() {
        long backlog =
                link.transfers.toList().stream().mapToLong(Transfer::backlog).sum() + injects;
        if (!link.isUp()
                || !link.transfers.anyMatch(transfer -> transfer instanceof Access access && access.isOnDevice())) {
            return -backlog;
        }
        return (link.isExtended() ? link.lane.packetsSent() : link.pipe().pair().packetsSent()) - backlog;
    }

    /** Sends what there is room for, the most urgent first. */
    void pump() {
        if (!link.isUp()) {
            return;
        }
        if (link.credits().isUpdateDue()) {
            sendUpdate();
        }
        sendReplies();
        run(rdma);
        run(requests);
        run(streams);
    }

    private void sendUpdate() {
        Packet update = start(PacketType.CREDIT, 0);
        if (update != null) {
            send(update.control(link.credits().grant()), Transfer.NONE);
        }
    }

    private void sendReplies() {
        for (Reply reply = replies.peekFirst(); reply != null; reply = replies.peekFirst()) {
            Packet packet = start(reply.type, 0);
            if (packet == null) {
                return;
            }
            send(packet.id(reply.id).control(reply.control).length(reply.length), Transfer.NONE);
            link.transport.pools.replies.give(replies.removeFirst());
        }
    }

    private void enter(ArrayDeque<Transfer> queue, Transfer transfer) {
        transfer.queue = queue;
        queue.addLast(transfer);
        link.schedule();
    }

    /** A transfer is out of the queue while it runs, as it may end or move to another. */
    private static void run(ArrayDeque<Transfer> queue) {
        for (Transfer transfer = queue.pollFirst(); transfer != null; transfer = queue.pollFirst()) {
            transfer.queue = null;
            if (!transfer.advance()) {
                transfer.queue = queue;
                queue.addFirst(transfer);
                return;
            }
        }
    }
}
