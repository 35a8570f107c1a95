package org.fabric.prov.verbs.rxm.queue;

import static java.util.Objects.requireNonNull;

import java.util.ArrayDeque;
import org.fabric.prov.verbs.rxm.wire.Handshake;
import org.fabric.prov.verbs.rxm.wire.Handshake.Feature;
import org.fabric.prov.verbs.rxm.wire.Packet;
import org.fabric.prov.verbs.rxm.wire.PacketType;
import org.fabric.util.transfer.Pool;
import org.jspecify.annotations.Nullable;

/**
 * How a link sends: in packets, each of which needs a credit and room in the send queue, or by {@link #rdma()}. It exists
 * before the connection does, and until then it has no room.
 */
public final class SendChannel {
    private final LinkHandle link;
    private final Pool<Reply> spareReplies;
    private final ArrayDeque<Reply> replies = new ArrayDeque<>(4);
    private final Packet writer = new Packet();
    private @Nullable SendQueue queue;
    private @Nullable Credits credits;
    private @Nullable Handshake peer;
    private @Nullable RdmaPath rdma;
    private boolean extended;
    private @Nullable WorkRequest started;

    /** A packet that is all header, and waits for its turn. */
    static final class Reply {
        private PacketType type = PacketType.DONE;
        private long id;
        private long control;
        private long length;
    }

    SendChannel(LinkHandle link, Pool<Reply> spareReplies) {
        this.link = link;
        this.spareReplies = spareReplies;
    }

    void connect(SendQueue sendQueue, Credits agreed, Handshake handshake, RdmaPath path) {
        queue = sendQueue;
        credits = agreed;
        peer = handshake;
        rdma = path;
        extended = handshake.has(Feature.EXTENSION);
    }

    /** Returns whether the peer is one of our endpoints, and so knows the extension. It is false until it has connected. */
    public boolean isExtended() {
        return extended;
    }

    /** Returns whether the peer, which must have connected, has announced a feature. */
    public boolean peerHas(Feature feature) {
        return requireNonNull(peer).has(feature);
    }

    /** Returns where RDMA goes. The peer must have connected. */
    public RdmaPath rdma() {
        return requireNonNull(rdma);
    }

    /** Returns whether the link is ready for {@linkplain PacketType#isRequest() requests}, credits permitting. */
    public boolean takesRequests() {
        return link.isUp() && !rdma().holdsRequestsBack();
    }

    /** Starts a packet, or returns null if there is no room. It uses nothing up unless it is sent before the next starts. */
    public @Nullable Packet start(PacketType type, int payloadLength) {
        if (!(type.isRequest() ? takesRequests() : link.isUp())) {
            return null;
        }
        if (type != PacketType.CREDIT && credits().isUpdateWorthwhile()) {
            sendCredits();
        }
        WorkRequest work =
                credits().allow(type) ? requireNonNull(queue).reserve(Packet.overhead(type) + payloadLength) : null;
        started = work;
        return work == null
                ? null
                : writer.start(
                        work.bytes(),
                        work.index,
                        type,
                        payloadLength,
                        requireNonNull(peer).connection());
    }

    /** Sends the packet that was started last. */
    public void send(Packet packet) {
        send(packet, WorkRequest.NO_OWNER);
    }

    /** Sends the packet that was started last, and has an owner told when the peer's device has it. */
    public void send(Packet packet, int owner) {
        credits().spend();
        WorkRequest work = requireNonNull(started);
        work.length = packet.size();
        requireNonNull(queue).send(work, owner);
    }

    /** Takes the credit for a write with immediate data, which uses up a receive as a request does. */
    public boolean spendCredit() {
        boolean allowed = credits().allow(PacketType.EAGER);
        if (allowed) {
            credits().spend();
        }
        return allowed;
    }

    /** Returns whether it is connected, and waits for the peer to return credits. */
    public boolean isOutOfCredits() {
        return credits != null && !credits.allow(PacketType.EAGER);
    }

    /** Queues a packet that is all header. It goes at the next {@link #flush()} that finds room. */
    public void reply(PacketType type, long id, long control, long length) {
        Reply reply = spareReplies.take();
        reply.type = type;
        reply.id = id;
        reply.control = control;
        reply.length = length;
        replies.addLast(reply);
        link.schedule();
    }

    /** Queues the reply that ends the peer's half of a transfer in success. */
    public void done(long peerId) {
        reply(PacketType.DONE, peerId, 0, 0);
    }

    public int waitingReplies() {
        return replies.size();
    }

    /** Returns whether no packet waits here or in the device. */
    public boolean isIdle() {
        return replies.isEmpty() && (queue == null || queue.isIdle());
    }

    /** Sends the credits that are due, and the replies that there is room for. The link must be up. */
    public void flush() {
        if (credits().isUpdateDue()) {
            sendCredits();
        }
        for (Reply reply = replies.peekFirst(); reply != null; reply = replies.peekFirst()) {
            Packet packet = start(reply.type, 0);
            if (packet == null) {
                return;
            }
            send(packet.id(reply.id).control(reply.control).length(reply.length));
            spareReplies.give(replies.removeFirst());
        }
    }

    private void sendCredits() {
        Packet update = start(PacketType.CREDIT, 0);
        if (update != null) {
            send(update.control(credits().grant()));
        }
    }

    private Credits credits() {
        return requireNonNull(credits);
    }
}
