package org.fabric.prov.tcp.protocol;

import java.nio.ByteBuffer;
import org.fabric.prov.tcp.stream.PayloadReader;
import org.fabric.prov.tcp.wire.Dialect;
import org.fabric.prov.tcp.wire.FrameHeader;
import org.fabric.prov.tcp.wire.Opcode;
import org.fabric.util.endpoint.Envelope;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.transfer.Pool;
import org.fabric.util.transfer.Violation;
import org.jspecify.annotations.Nullable;

/** Hands the peer's messages to the endpoint, fetches the long ones, and acknowledges them. */
final class MessageReceiver implements LongReceive.Owner {
    private final TransportHost host;
    private final Source peer;
    private final ReplyQueue replies;
    private final ReceiveCredit credit;
    private final OverdraftPolicy overdraft;
    private final PayloadReader payloads;
    private final Statistics statistics;
    private final Runnable flush;
    private final Envelope envelope = new Envelope();
    private final RendezvousTable<LongReceive> announced = new RendezvousTable<>();
    private final Pool<LongReceive> pool;

    /** The message whose payload is arriving. */
    private @Nullable LongReceive arriving;

    /** How many payloads have been asked for and have not begun. */
    private int requested;

    /** How many payloads are held back, whether or not they have begun. */
    private int held;

    /** Takes, last, what sends a CTS when a receive is posted outside any poll. */
    MessageReceiver(
            TransportHost host,
            Source peer,
            ReplyQueue replies,
            ReceiveCredit credit,
            OverdraftPolicy overdraft,
            PayloadReader payloads,
            Spool spool,
            Statistics statistics,
            Runnable flush) {
        this.host = host;
        this.peer = peer;
        this.replies = replies;
        this.credit = credit;
        this.overdraft = overdraft;
        this.payloads = payloads;
        this.statistics = statistics;
        this.flush = flush;
        pool = new Pool<>(() -> new LongReceive(host, peer, spool, overdraft, payloads, this));
    }

    /** Returns whether {@link #onEager} would now take a message. */
    boolean hasRoomFor(FrameHeader header) {
        return host.wouldTake(peer, describe(header)) || overdraft.allowsMessage();
    }

    /** Takes a message whose bytes start at an index, or returns false if there is no room for it. */
    boolean onEager(FrameHeader header, ByteBuffer bytes, int index) {
        boolean beyondLimit = !host.deliver(peer, describe(header), bytes, index, false);
        if (beyondLimit && !(overdraft.allowsMessage() && host.deliver(peer, envelope, bytes, index, true))) {
            return false;
        }
        statistics.receivedEager++;
        credit.charge(header.payloadLength(), beyondLimit);
        confirm(header.needsAck());
        return true;
    }

    /** Takes an RTS, or the header of a long message whose bytes follow unasked. Returns false if there is no room. */
    boolean onAnnouncement(FrameHeader header) {
        int id = header.opcode().isRts() ? checkFree(header.rendezvousId()) : LongReceive.UNSOLICITED;
        LongReceive message = pool.take().reset(id, header.messageLength(), header.needsAck());
        boolean beyondLimit = !host.announce(peer, describe(header), message);
        if (beyondLimit && !overdraft.allowsMessage()) {
            pool.give(message);
            return false;
        }
        if (beyondLimit) {
            host.forceAnnounce(peer, envelope, message);
        }
        if (id == LongReceive.UNSOLICITED) {
            statistics.receivedEager++;
            beginPayload(message);
        } else {
            statistics.receivedRendezvous++;
            announced.put(id, message);
            credit.charge(0, beyondLimit);
        }
        return true;
    }

    void onData(FrameHeader header) {
        beginPayload(removeRequested(header));
    }

    void onCancel(FrameHeader header) {
        removeRequested(header).cut(0);
    }

    /** Returns whether a receive waits for bytes that the peer has been asked for. */
    boolean awaitsData() {
        return requested > held - (isHoldingBack() ? 1 : 0);
    }

    /** Returns whether the payload that is arriving is held back. */
    boolean isHoldingBack() {
        return arriving != null && arriving.isHeld();
    }

    /** Withdraws the messages whose bytes are still with the peer. */
    void failAnnounced(Failure why) {
        requested = 0;
        announced.removeAll().forEach(message -> message.fail(why));
    }

    /** Ends the message whose payload is half way. */
    void failArriving(Failure why) {
        if (arriving != null) {
            arriving.fail(why);
            arriving = null;
        }
    }

    @Override
    public void requestData(int rendezvousId) {
        requested++;
        replies.clearToSend(rendezvousId);
        payloads.expectLongPayload();
        flush.run();
    }

    @Override
    public void arrived(boolean needsAck) {
        arriving = null;
        confirm(needsAck);
    }

    @Override
    public void countHeld(int change) {
        held += change;
    }

    @Override
    public void recycle(LongReceive message) {
        if (message.equals(arriving)) {
            arriving = null;
        }
        pool.give(message);
    }

    private Envelope describe(FrameHeader header) {
        return envelope.set(
                header.opcode().isTagged(), header.tag(), header.hasData(), header.data(), header.messageLength());
    }

    private void confirm(boolean needsAck) {
        if (needsAck) {
            replies.acknowledge();
        } else {
            replies.countInject();
        }
    }

    private void beginPayload(LongReceive message) {
        arriving = message;
        payloads.begin(message, message.length());
    }

    private int checkFree(int id) {
        if (id == 0 || id > Dialect.EXTENDED.maxRendezvous() || announced.get(id) != null) {
            throw new Violation("an RTS with the rendezvous id %d, which is not free", id);
        }
        return id;
    }

    private LongReceive removeRequested(FrameHeader header) {
        int id = header.rendezvousId();
        LongReceive message = announced.get(id);
        if (message == null
                || !message.isMatched()
                || (header.opcode() == Opcode.DATA && header.payloadLength() != message.length())) {
            throw new Violation(
                    "%d bytes for the rendezvous id %d, which were not asked for", header.payloadLength(), id);
        }
        announced.remove(id);
        requested--;
        return message;
    }
}
