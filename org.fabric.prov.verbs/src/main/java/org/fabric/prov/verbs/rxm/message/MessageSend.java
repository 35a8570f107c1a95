package org.fabric.prov.verbs.rxm.message;

import static java.util.Objects.requireNonNull;

import org.fabric.prov.verbs.rxm.queue.RdmaPath;
import org.fabric.prov.verbs.rxm.queue.SendQueue;
import org.fabric.prov.verbs.rxm.queue.WorkRequest;
import org.fabric.prov.verbs.rxm.stats.Statistic;
import org.fabric.prov.verbs.rxm.stats.Statistics;
import org.fabric.prov.verbs.rxm.transfer.Transfer;
import org.fabric.prov.verbs.rxm.transfer.TransferTable;
import org.fabric.prov.verbs.rxm.wire.Packet;
import org.fabric.prov.verbs.rxm.wire.PacketType;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.transfer.Pool;
import org.jspecify.annotations.Nullable;

/** The sending half of a message. Its protocol is chosen when its turn comes, because that depends on the peer. */
final class MessageSend extends Transfer {
    private final Statistics statistics;
    private final MessageLimits limits;
    private final ReadWindows windows;
    private final Pool<MessageSend> pool;
    private @Nullable DeliveryReceipts receipts;
    private State state = State.QUEUED;
    private boolean tagged;
    private long tag;
    private boolean hasData;
    private long data;

    /**
     * The life of a send. It ends after each state at the right-hand edge.
     *
     * <pre>{@code
     * QUEUED --eager--------------------+--> SENT
     *   |                               +--> AWAITING_RECEIPT
     *   +--segmented---> SEGMENTING ----+
     *   |                    +--its buffer closes--> WITHDRAWING
     *   |
     *   +--rendezvous--> BINDING --> ANNOUNCING --> ANNOUNCED --------done-------+--> INVALIDATING
     *   |                                ^              |                        |
     *   +--rendezvous without windows----+              +--pull--> STREAMING ----+
     * }</pre>
     *
     * A rendezvous without windows ends when the receiver is done. One that loses its windows before it is announced is
     * {@code QUEUED} again.
     */
    private enum State {
        QUEUED,
        SEGMENTING,
        /** Its buffer was closed between two segments, and the receiver has yet to be told. */
        WITHDRAWING,
        /** It ends when the peer's device has its last packet. */
        SENT,
        AWAITING_RECEIPT,
        /** It is opening its memory to the receiver, which has not heard of it yet. */
        BINDING,
        /** Its memory is open, or cannot be opened, and its announcement is next. */
        ANNOUNCING,
        ANNOUNCED,
        /** The receiver has asked for its bytes in packets. */
        STREAMING,
        /** The receiver has the message, and the send ends once its windows are invalid. */
        INVALIDATING
    }

    MessageSend(
            TransportHost host,
            Statistics statistics,
            MessageLimits limits,
            ReadWindows windows,
            Pool<MessageSend> pool) {
        super(host);
        this.statistics = statistics;
        this.limits = limits;
        this.windows = windows;
        this.pool = pool;
    }

    void start(Operation send, DeliveryReceipts linkReceipts) {
        carry(send);
        queue(send.isTagged(), send.tag(), send.hasData(), send.data(), linkReceipts);
    }

    /** Keeps a copy of an injected message until the link stands, or until its receipt comes. It has no operation. */
    void startInject(
            boolean isTagged,
            long newTag,
            boolean withData,
            long newData,
            HostBuffer buffer,
            long offset,
            int bytes,
            DeliveryReceipts linkReceipts) {
        length = bytes;
        buffer.copyTo(offset, keepCopy(bytes), 0, bytes);
        queue(isTagged, newTag, withData, newData, linkReceipts);
    }

    @Override
    public boolean advance() {
        return switch (state) {
            case QUEUED -> length <= Packet.MAX_BODY ? sendEager() : sendLong();
            case SEGMENTING -> sendSegments();
            case WITHDRAWING -> withdraw();
            case BINDING -> bind();
            case ANNOUNCING -> announce();
            case STREAMING -> sendStream();
            case INVALIDATING -> invalidate();
            case SENT, AWAITING_RECEIPT, ANNOUNCED ->
                throw new IllegalStateException("a send is queued while " + state);
        };
    }

    @Override
    public void abandon(Failure why) {
        if (isUnannounced() || state == State.INVALIDATING) {
            fail(why);
        } else if (!channel().isExtended()) {
            link().cutForTransfer(why);
            fail(why);
        } else if (state == State.SEGMENTING) {
            state = State.WITHDRAWING;
            failOperation(why);
        } else {
            abortPeer(null);
            fail(why);
        }
    }

    @Override
    protected void workCompleted(WorkRequest work) {
        if (state == State.INVALIDATING || state == State.SENT) {
            windows.release();
            complete();
        }
    }

    @Override
    protected void received(Packet reply) {
        PacketType type = reply.type();
        if (type == PacketType.DONE && state == State.AWAITING_RECEIPT) {
            receiptArrived(reply);
        } else if (type == PacketType.DONE && (state == State.ANNOUNCED || state == State.STREAMING)) {
            rendezvousDone();
        } else if (type == PacketType.PROGRESS && state == State.ANNOUNCED) {
            position = Math.max(position, Math.min(reply.length(), length));
        } else if (type == PacketType.PULL && state == State.ANNOUNCED) {
            state = State.STREAMING;
            pulled(reply);
        } else if (type == PacketType.PAUSE && state == State.STREAMING) {
            pauseStream(reply.control() != 0);
        } else {
            super.received(reply);
        }
    }

    /** Its windows have gone with the queue pair. A receiver that has heard of the message now asks for a stream. */
    @Override
    protected void rdmaPairLost() {
        windows.revoke();
        if (state == State.INVALIDATING) {
            complete();
        } else if (isUnannounced()) {
            state = State.QUEUED;
        }
    }

    /** A send whose receiver has the message has succeeded, whatever happens to it then. */
    @Override
    protected void fail(Failure why) {
        windows.revoke();
        if (state == State.INVALIDATING) {
            complete();
        } else {
            super.fail(why);
        }
    }

    @Override
    protected void recycle() {
        windows.revoke();
        receipts = null;
        pool.give(this);
    }

    private void queue(boolean isTagged, long newTag, boolean withData, long newData, DeliveryReceipts linkReceipts) {
        state = State.QUEUED;
        receipts = linkReceipts;
        tagged = isTagged;
        tag = newTag;
        hasData = withData;
        data = newData;
        queueRequest();
    }

    private boolean isUnannounced() {
        return state == State.QUEUED || state == State.BINDING || state == State.ANNOUNCING;
    }

    private Packet describe(Packet packet) {
        return packet.id(id).length(length).tag(tagged, tag).data(hasData, data);
    }

    /** Chooses between segments and a rendezvous. libfabric neither pulls nor splits a read, so it gets segments more often. */
    private boolean sendLong() {
        boolean extended = channel().isExtended();
        if (length <= limits.segmentedBytes() || (!extended && length > limits.maxRequestBytes())) {
            return sendSegments();
        }
        if (limits.servesReads() && ReadWindows.suit(operation().payload())) {
            // It waits for the queue pair here, so that no receive is taken by a message whose sender must poll again.
            SendQueue queue = channel().rdma().sendQueue();
            if (queue == null && !channel().rdma().isGivenUp()) {
                return false;
            }
            if (queue != null
                    && (windows.open(queue, operation().payload())
                            || windows.offer(operation().payload()))) {
                state = State.BINDING;
                return bind();
            }
        }
        if (!extended) {
            return sendSegments();
        }
        state = State.ANNOUNCING;
        return announce();
    }

    // Eager and segmented messages.

    private boolean sendEager() {
        Packet packet = channel().start(PacketType.EAGER, (int) length);
        if (packet == null) {
            return false;
        }
        statistics.count(Statistic.SENT_EAGER);
        copyOut(0, packet.bytes(), packet.payloadIndex(), (int) length);
        if (hasOperation() || requireNonNull(receipts).areRequired()) {
            sendLast(describe(packet));
        } else {
            channel().send(describe(packet), TransferTable.INJECTED);
            end();
        }
        return true;
    }

    private boolean sendSegments() {
        while (position < length) {
            int count = (int) Math.min(Packet.MAX_BODY, length - position);
            Packet packet = channel().start(PacketType.SEGMENT, count);
            if (packet == null) {
                return false;
            }
            copyOut(position, packet.bytes(), packet.payloadIndex(), count);
            Failure damage = damage();
            if (damage != null) {
                boolean withdraws = state == State.SEGMENTING && channel().isExtended();
                abandon(damage);
                return !withdraws || withdraw();
            }
            state = State.SEGMENTING;
            describe(packet).segment(position);
            position += count;
            if (position < length) {
                channel().send(packet);
            } else {
                statistics.count(Statistic.SENT_SEGMENTED);
                sendLast(packet);
            }
        }
        return true;
    }

    private void sendLast(Packet packet) {
        boolean receipt = requireNonNull(receipts).areRequired()
                || (operation().wantsDelivery() && channel().isExtended());
        state = receipt ? State.AWAITING_RECEIPT : State.SENT;
        if (hasOperation()) {
            operation().sourceCopied();
        }
        channel().send(packet.wantsReceipt(receipt), receipt ? WorkRequest.NO_OWNER : id);
    }

    private void receiptArrived(Packet receipt) {
        requireNonNull(receipts).received(receipt);
        if (hasOperation()) {
            complete();
        } else {
            table().injectArrived();
            end();
        }
    }

    /** Sends the empty segment that says that the message will not be finished. */
    private boolean withdraw() {
        Packet packet = channel().start(PacketType.SEGMENT, 0);
        if (packet == null) {
            return false;
        }
        channel().send(describe(packet).segment(position));
        end();
        return true;
    }

    // Rendezvous.

    private boolean bind() {
        RdmaPath path = channel().rdma();
        SendQueue queue = path.sendQueue();
        if (queue == null || !windows.bind(queue) || !path.confirmBindings()) {
            return false;
        }
        state = State.ANNOUNCING;
        return announce();
    }

    private boolean announce() {
        Packet packet = channel().start(PacketType.RENDEZVOUS, 0);
        if (packet == null) {
            return false;
        }
        statistics.count(Statistic.SENT_RENDEZVOUS);
        if (windows.areOpen()) {
            statistics.count(Statistic.SENT_WINDOWED);
        }
        state = State.ANNOUNCED;
        describe(packet).sources(windows.ranges()).control(channel().rdma().mark());
        channel().send(packet);
        return true;
    }

    /** A stream is paused by being in no queue. */
    private void pauseStream(boolean paused) {
        leaveQueue();
        if (!paused && position < length) {
            queueStream();
        }
    }

    /** The application may refill its buffer once the send has ended, so the receiver's keys must be useless by then. */
    private void rendezvousDone() {
        if (windows.areOpen()) {
            leaveQueue();
            state = State.INVALIDATING;
            queueRdma();
        } else {
            complete();
        }
    }

    private boolean invalidate() {
        SendQueue queue = channel().rdma().sendQueue();
        return queue != null && windows.invalidate(queue, id);
    }
}
