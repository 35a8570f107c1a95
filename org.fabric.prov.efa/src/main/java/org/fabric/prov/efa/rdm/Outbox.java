package org.fabric.prov.efa.rdm;

import static java.util.Objects.requireNonNull;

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
    static final int MAX_SHARE = 128;

    /** The share of each link while too many packets wait on the heap: enough for any one request. */
    private static final int MIN_SHARE = 8;

    private static final long FIRST_BACKOFF_NANOS = 100_000;
    private static final long MAX_BACKOFF_NANOS = 100_000_000;

    private final RdmTransport transport;
    private final Channel channel;
    private final SendSlots slots;
    private final Link link;

    /**
     * The packets that others depend on, in the order in which they were made. One counts as sent only when all before
     * it have arrived too, as its receiver could not use it otherwise.
     */
    private final ArrayDeque<Work> unfinished = new ArrayDeque<>();

    /**
     * Packets that found the receiver not ready. They wait on the heap, so that a peer that never polls holds no slot.
     */
    private final ArrayDeque<Work> refused = new ArrayDeque<>();

    private final ArrayDeque<Parcel> replies = new ArrayDeque<>();

    // The works of this link; those of them that have a slot; those that are RDMAs; and those that are probes.
    private int held;
    private int seated;
    private int rdmas;
    private int probes;

    /** The slots that it had when its peer's device was found silent, until that answers. */
    private int stalled;

    /** The id after that of the last message which counted as sent because the peer's device had it. */
    private int sentUpTo;

    private boolean backingOff;
    private long backoffNanos = FIRST_BACKOFF_NANOS;
    private long resendAtNanos;

    Outbox(RdmTransport transport, Link link) {
        this.transport = transport;
        this.link = link;
        channel = transport.channel;
        slots = channel.slots;
    }

    boolean isEmpty() {
        return held == 0 && replies.isEmpty();
    }

    boolean hasOnlyProbes() {
        return held == probes && replies.isEmpty();
    }

    /** Returns how many messages and atomics, from an id on, counted as sent or came before one that did. */
    int sentFrom(int messageId) {
        return Math.max(0, sentUpTo - messageId);
    }

    /** Says that the peer's device is silent, so that other links get slots in place of those that it holds. */
    void stall() {
        slots.addStalled(seated - stalled);
        stalled = seated;
    }

    boolean hasPackets() {
        return held > rdmas || !replies.isEmpty();
    }

    /** Returns whether other links have every slot, so that the peer has nothing to answer. */
    boolean isShutOut() {
        return seated == 0 && slots.isFull();
    }

    int waitingReplies() {
        return replies.size();
    }

    /** Returns whether so many packets or RDMAs can start now. If not, the link is pumped once they may. */
    boolean hasRoom(int count) {
        return flush() && fits(count);
    }

    /** Starts the headers of a packet to this peer. They are valid until the next packet is started, on any link. */
    Packet header(PacketType type) {
        return channel.outgoing
                .reset(type)
                .from(channel.address(), link.isKnown())
                .extended(link.isExtended());
    }

    /** Takes a slot for an RDMA. As for every taking, there must be room. */
    Work takeForRdma() {
        Work work = take();
        work.isRdma = true;
        rdmas++;
        return work;
    }

    /** Takes a buffer and writes headers to it. */
    Work take(Packet header) {
        Work work = take();
        work.length = header.write(work.bytes, work.index);
        work.isUnconfirmed = header.type() == PacketType.EAGER_RTM || header.type() == PacketType.MEDIUM_RTM;
        work.messageId = header.getInt(Field.MESSAGE_ID);
        return work;
    }

    void send(Work work) {
        work.isOrdered = true;
        unfinished.addLast(work);
        post(work);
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
            sendReply(take(header).append(payload, 0, length));
        } else {
            Parcel reply = transport.parcels.take(header.headerSize() + length);
            Bytes.copy(payload, 0, reply.bytes, header.write(reply.bytes, 0), length);
            replies.addLast(reply);
            transport.budget.hold(link, reply.bytes.capacity());
            link.liveness.watch();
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

    /** Sends a packet whose only purpose is that the peer's device answers it. */
    void probe(Packet probe) {
        if (link.hasDestination() && slots.reserve(1)) {
            Work work = take(probe);
            work.isProbe = true;
            probes++;
            post(work);
        } else {
            reply(probe);
        }
    }

    /** Sends the refused packets that are due, and then replies. Returns whether no reply is left waiting. */
    boolean flush() {
        while (!backingOff && !refused.isEmpty() && hasSlots(1)) {
            resend(refused.removeFirst());
        }
        while (!replies.isEmpty() && fits(1)) {
            sendReply(unpack(nextReply(), take()));
        }
        return replies.isEmpty();
    }

    /** Returns whether {@link #sendOnce} can be called now. */
    boolean canSendOnce() {
        return held == 0 && slots.reserve(1) && link.openDestination();
    }

    /** Sends a packet to a peer that has been given up. It is not tried again. */
    void sendOnce(Work work) {
        channel.send(work, link.destination());
    }

    /** Takes the device's verdict on a packet or an RDMA. */
    void finished(Work work, @Nullable DeviceError error) {
        if (error == null || !error.isPeerGone()) {
            link.liveness.heard();
        } else {
            link.liveness.unanswered(error);
        }
        if (work.isRdma) {
            copied(work, error);
        } else if (link.hasFailed()) {
            release(work);
        } else if (error == null) {
            acknowledge(work);
        } else if (work.isProbe && error.isNotReady() && link.hasSpoken()) {
            // It only asked whether the peer is there.
            release(work);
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
            backingOff = false;
            link.pump();
        }
        return left;
    }

    long nanosLeft(long nanoTime) {
        return backingOff ? Math.max(0, resendAtNanos - nanoTime) : 0;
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
        backingOff = false;
        while (!replies.isEmpty()) {
            transport.parcels.give(nextReply());
        }
        return injects;
    }

    private Work take() {
        Work work = channel.take(link);
        held++;
        seat(work);
        return work;
    }

    private boolean fits(int count) {
        int share = transport.budget.canPark(0) ? MAX_SHARE : MIN_SHARE;
        return (refused.isEmpty() && held + count <= share) ? hasSlots(count) : starve();
    }

    /** A link gets half of the usual slots that the others leave, and one request's worth in any case. */
    private boolean hasSlots(int count) {
        int spare = slots.spare() + (stalled == 0 ? slots.compensation() : 0);
        boolean fair = seated == 0 || seated + count <= (spare + seated) / 2;
        return (fair && link.hasDestination() && slots.reserve(count)) || starve();
    }

    /** A stalled link waits for its own device, so that hundreds of them cost the others no time. */
    private boolean starve() {
        if (stalled == 0) {
            transport.scheduler.starved(link);
        }
        return false;
    }

    private Parcel nextReply() {
        Parcel reply = replies.removeFirst();
        transport.budget.hold(link, -reply.bytes.capacity());
        return reply;
    }

    private void acknowledge(Work work) {
        backoffNanos = FIRST_BACKOFF_NANOS;
        // An RDMA shows no progress of its own, but it moves while the peer's device answers.
        if ((work.isOrdered && !work.isResponse) || rdmas > 0) {
            transport.drained++;
        }
        if (!work.isOrdered) {
            release(work);
            return;
        }
        work.acknowledged = true;
        vacate(work);
        while (!unfinished.isEmpty() && unfinished.getFirst().acknowledged) {
            Work first = unfinished.removeFirst();
            Transfer transfer = link.transfers.find(first.transferId);
            sentUpTo = first.isUnconfirmed ? first.messageId + 1 : sentUpTo;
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
            transport.drained += error == null && rdma.isTransmit() ? 1 : 0;
            rdma.pieceEnded(work, error);
        }
        release(work);
    }

    private void backOff(Work work) {
        if (!backingOff) {
            backingOff = true;
            resendAtNanos = System.nanoTime() + backoffNanos;
            backoffNanos = Math.min(2 * backoffNanos, MAX_BACKOFF_NANOS);
            transport.scheduler.backingOff(this);
        }
        work.parked = transport.parcels.copyOf(work.bytes, work.index, work.length);
        transport.budget.park(work.parked.bytes.capacity());
        vacate(work);
        refused.addLast(work);
    }

    private void resend(Work work) {
        transport.count(Statistic.RETRIES);
        seat(work);
        post(unpack(unpark(work), work));
    }

    private Parcel unpark(Work work) {
        Parcel packet = requireNonNull(work.parked);
        work.parked = null;
        transport.budget.park(-packet.bytes.capacity());
        return packet;
    }

    private Work unpack(Parcel packet, Work work) {
        Bytes.copy(packet.bytes, 0, work.bytes, work.index, packet.length);
        work.length = packet.length;
        transport.parcels.give(packet);
        return work;
    }

    /** A handshake or a credit that a closing peer no longer takes must not fail the messages that it has taken. */
    private void sendReply(Work work) {
        if (Packet.isOrdered(work.bytes, work.index)) {
            send(work);
        } else {
            post(work);
        }
    }

    private void post(Work work) {
        channel.send(work, link.destination());
        link.liveness.watch();
    }

    private void seat(Work work) {
        seated++;
        slots.seat(work);
    }

    private void vacate(Work work) {
        seated--;
        slots.vacate(work);
        if (stalled > 0) {
            slots.addStalled(-stalled);
            stalled = 0;
            transport.scheduler.starved(link);
        }
    }

    private void release(Work work) {
        if (work.slot != Work.NO_SLOT) {
            vacate(work);
        } else if (work.parked != null) {
            transport.parcels.give(unpark(work));
        }
        held--;
        rdmas -= work.isRdma ? 1 : 0;
        probes -= work.isProbe ? 1 : 0;
        channel.give(work);
    }
}
