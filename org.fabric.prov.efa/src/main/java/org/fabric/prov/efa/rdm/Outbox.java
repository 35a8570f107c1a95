package org.fabric.prov.efa.rdm;

import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import org.fabric.prov.efa.device.DeviceError;
import org.fabric.prov.efa.wire.Field;
import org.fabric.prov.efa.wire.Packet;
import org.fabric.prov.efa.wire.PacketType;
import org.fabric.util.endpoint.Denial;
import org.fabric.util.memory.Bytes;
import org.fabric.util.transfer.Reasons;
import org.jspecify.annotations.Nullable;

/** What one link has with the device, and the replies that wait for room there. */
final class Outbox {
    private static final int MAX_SHARE = 128;
    private static final long FIRST_BACKOFF_NANOS = 100_000;
    private static final long MAX_BACKOFF_NANOS = 100_000_000;

    private final RdmTransport transport;
    private final Channel channel;
    private final Link link;

    /**
     * Packets in the order in which they were made. One counts as sent only when all before it have arrived too, as its
     * receiver could not use it otherwise.
     */
    private final ArrayDeque<Work> unfinished = new ArrayDeque<>();

    /** Those that found the receiver not ready. */
    private final ArrayDeque<Work> refused = new ArrayDeque<>();

    private final ArrayDeque<Parcel> replies = new ArrayDeque<>();
    private int held;
    private long backoffNanos = FIRST_BACKOFF_NANOS;
    private long resendAtNanos;

    Outbox(RdmTransport transport, Link link) {
        this.transport = transport;
        this.link = link;
        channel = transport.channel;
    }

    boolean isEmpty() {
        return held == 0 && replies.isEmpty();
    }

    boolean hasPackets() {
        return !unfinished.isEmpty() || !replies.isEmpty();
    }

    int waitingReplies() {
        return replies.size();
    }

    /** Returns whether so many packets or RDMAs can start now. If not, the link is pumped once they may. */
    boolean hasRoom(int count) {
        return flushReplies() && fits(count);
    }

    /** Starts the headers of a packet to this peer. They are valid until the next packet is started, on any link. */
    Packet header(PacketType type) {
        return channel.outgoing
                .reset(type)
                .from(channel.address(), link.isKnown())
                .extended(link.isExtended());
    }

    /** Takes a buffer, for which there must be room. */
    Work take() {
        held++;
        return channel.take(link);
    }

    /** Takes a buffer and writes headers to it. */
    Work take(Packet header) {
        Work work = take();
        work.length = header.write(work.bytes, work.index);
        return work;
    }

    void send(Work work) {
        unfinished.addLast(work);
        channel.send(work, link.destination);
        link.watch();
    }

    /** Sends a packet without a payload, now or as soon as there is room. */
    void reply(Packet header) {
        reply(header, header.bytes(), 0);
    }

    void reply(Packet header, ByteBuffer payload, int length) {
        if (link.hasFailed()) {
            return;
        }
        if (hasRoom(1)) {
            Work work = take(header);
            Bytes.copy(payload, 0, work.bytes, work.index + work.length, length);
            work.length += length;
            send(work);
        } else {
            Parcel reply = transport.parcels.take(header.headerSize() + length);
            Bytes.copy(payload, 0, reply.bytes, header.write(reply.bytes, 0), length);
            replies.addLast(reply);
            link.watch();
        }
    }

    void receipt(int sendId, int messageId) {
        reply(header(PacketType.RECEIPT).set(Field.SEND_ID, sendId).set(Field.MESSAGE_ID, messageId));
    }

    void endOfRead(int sendId, int receiveId) {
        reply(header(PacketType.EOR).set(Field.SEND_ID, sendId).set(Field.RECEIVE_ID, receiveId));
    }

    void declineToRead(int sendId, int receiveId) {
        transport.count(Statistic.NACKS_SENT);
        reply(header(PacketType.READ_NACK).set(Field.SEND_ID, sendId).set(Field.RECEIVE_ID, receiveId));
    }

    /** Ends a transfer of a peer that knows the extension. libfabric has no packet for that. */
    void abort(int peerId, int ownId, @Nullable Denial denial) {
        if (link.isExtended()) {
            reply(header(PacketType.ABORT)
                    .set(Field.YOUR_ID, peerId)
                    .set(Field.MY_ID, ownId)
                    .set(Field.REASON, Reasons.of(denial)));
        }
    }

    /** Sends a write to nowhere, which is how libfabric provokes a handshake too. */
    void probe() {
        Packet probe = header(PacketType.EAGER_RTW);
        if (channel.room() > 0) {
            Work work = take(probe);
            work.isProbe = true;
            send(work);
        } else {
            reply(probe);
        }
    }

    /** Returns whether no reply is left waiting. */
    boolean flushReplies() {
        while (!replies.isEmpty() && fits(1)) {
            Parcel reply = replies.removeFirst();
            Work work = take();
            Bytes.copy(reply.bytes, 0, work.bytes, work.index, reply.length);
            work.length = reply.length;
            transport.parcels.give(reply);
            send(work);
        }
        return replies.isEmpty();
    }

    /** Tells a peer that has been given up, and may live on, not to wait. Nothing is tried twice. */
    void sayGoodbye() {
        if (held == 0 && channel.room() > 0) {
            channel.send(take(header(PacketType.GOODBYE)), link.destination);
        }
    }

    /** Takes the device's verdict on a packet or an RDMA. */
    void finished(Work work, @Nullable DeviceError error) {
        if (error == null || !error.isPeerGone()) {
            link.heard();
        }
        if (work.isRdma) {
            copied(work, error);
        } else if (link.hasFailed()) {
            release(work);
        } else if (error == null) {
            acknowledge(work);
        } else if (error.isNotReady() || (work.isProbe && error.isTimeout())) {
            backOff(work);
        } else {
            refused.addLast(work);
            link.fail(channel.explain(error, "a send", link), error.isPeerGone() && !error.isTimeout());
        }
        link.forgetIfDone();
    }

    /** Returns the time until refused packets are sent again, which it does if there is none left. */
    long resendIfDue(long nanoTime) {
        long left = nanosLeft(nanoTime);
        if (left == 0) {
            while (!refused.isEmpty()) {
                transport.count(Statistic.RETRIES);
                channel.send(refused.removeFirst(), link.destination);
            }
        }
        return left;
    }

    long nanosLeft(long nanoTime) {
        return refused.isEmpty() ? 0 : Math.max(0, resendAtNanos - nanoTime);
    }

    /** Drops all that the device does not hold, and returns how many injected messages may not have arrived. */
    int clear() {
        int injects = 0;
        for (Work work : unfinished) {
            injects += work.isInject ? 1 : 0;
            if (work.acknowledged) {
                release(work);
            }
        }
        unfinished.clear();
        refused.forEach(this::release);
        refused.clear();
        replies.forEach(transport.parcels::give);
        replies.clear();
        return injects;
    }

    /** A link gets half of what the others leave, so peers that take nothing cannot use up the queue between them. */
    private boolean fits(int count) {
        int room = channel.room();
        if (refused.isEmpty()
                && count <= room
                && (held == 0 || held + count <= Math.min(MAX_SHARE, (room + held) / 2))) {
            return true;
        }
        transport.scheduler.starved(link);
        return false;
    }

    private void acknowledge(Work work) {
        work.acknowledged = true;
        backoffNanos = FIRST_BACKOFF_NANOS;
        while (!unfinished.isEmpty() && unfinished.getFirst().acknowledged) {
            Work first = unfinished.removeFirst();
            Transfer transfer = link.transfers.find(first.transferId);
            release(first);
            if (transfer != null) {
                transfer.arrived();
            }
        }
    }

    private void copied(Work work, @Nullable DeviceError error) {
        if (error != null && error.isPeerGone()) {
            link.fail(channel.explain(error, "an RDMA", link), !error.isTimeout());
        }
        if (link.transfers.find(work.transferId) instanceof Rdma rdma) {
            rdma.pieceEnded(work, error);
        }
        release(work);
    }

    private void backOff(Work work) {
        if (refused.isEmpty()) {
            resendAtNanos = System.nanoTime() + backoffNanos;
            backoffNanos = Math.min(2 * backoffNanos, MAX_BACKOFF_NANOS);
            transport.scheduler.backingOff(this);
        }
        refused.addLast(work);
    }

    private void release(Work work) {
        held--;
        channel.give(work);
    }
}
