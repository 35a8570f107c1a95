package org.fabric.prov.efa.rdm;

import static java.util.Objects.requireNonNull;

import java.util.ArrayDeque;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.prov.efa.device.Destination;
import org.fabric.prov.efa.wire.Handshake;
import org.fabric.prov.efa.wire.Handshake.Feature;
import org.fabric.prov.efa.wire.Packet;
import org.fabric.prov.efa.wire.PacketType;
import org.fabric.prov.efa.wire.RawAddress;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.Route;
import org.fabric.util.endpoint.Source;
import org.fabric.util.memory.Bytes;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.transfer.IdTable;
import org.fabric.util.transfer.Violation;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One peer: what is known of it, what is under way with it, and how that ends. */
final class Link implements Route {
    private static final Logger LOG = LoggerFactory.getLogger(Link.class);

    /** Far more than the transmit queues of two endpoints hold. */
    private static final int MAX_OBLIGATIONS = 1 << 16;

    final RdmTransport transport;
    final RawAddress address;
    final IdTable<Transfer> transfers = new IdTable<>();
    final Credits credits = new Credits(this);
    final Outbox outbox;
    final Backlog backlog;
    final Liveness liveness;

    /** Operations that have not started, in order. */
    final ArrayDeque<Waiting> waiting = new ArrayDeque<>();

    /** Transfers that need only room in the send queue. */
    final ArrayDeque<Transfer> runnable = new ArrayDeque<>();

    Source source;
    int nextMessageId;

    /** The scheduler's note. */
    boolean starved;

    /** The {@link HeapBudget}'s note. */
    long heldBytes;

    /** Whether the device has named the peer's host as the sender of a packet, as it will from then on. */
    boolean vouchedFor;

    /** Null while the device has no address handle to spare, and once the peer has been given up. */
    private @Nullable Destination destination;

    private @Nullable Handshake handshake;
    private @Nullable Failure failure;
    private boolean extended;
    private boolean spoken;
    private boolean refusedCaller;
    private boolean gone;
    private boolean owesGoodbye;

    Link(RdmTransport transport, RawAddress address, Source source) {
        this.transport = transport;
        this.address = address;
        this.source = source;
        outbox = new Outbox(transport, this);
        backlog = new Backlog(transport, this);
        liveness = new Liveness(transport, this);
    }

    @Override
    public boolean connect() {
        if (failure != null) {
            transport.host.fail(source, failure);
        } else if (transport.channel.isClosed()) {
            fail(requireNonNull(transport.channel.failure()), true);
        } else if (!spoken) {
            liveness.probe();
        }
        return true;
    }

    @Override
    public void awaited() {
        liveness.watch();
    }

    @Override
    public boolean inject(
            boolean tagged, long tag, boolean hasData, long data, HostBuffer buffer, long offset, int length) {
        if (!waiting.isEmpty() || !canRequest(1)) {
            return refuse();
        }
        transport.initiator.inject(this, tagged, tag, hasData, data, buffer, offset, length);
        return true;
    }

    @Override
    public boolean post(Operation operation) {
        liveness.watch();
        if (waiting.isEmpty() && transport.initiator.start(this, operation)) {
            return true;
        }
        if (operation.mustCopyNow()) {
            return refuse();
        }
        transport.pools.waiting.take().join(this, operation);
        return true;
    }

    /** Returns whether the peer has answered with a handshake, and so knows this endpoint by its connection id. */
    boolean isKnown() {
        return handshake != null;
    }

    Handshake handshake() {
        return requireNonNull(handshake);
    }

    long hostId() {
        return handshake == null ? 0 : handshake.hostId();
    }

    boolean isExtended() {
        return extended;
    }

    boolean hasSpoken() {
        return spoken;
    }

    boolean hasFailed() {
        return failure != null;
    }

    boolean hasDestination() {
        return destination != null;
    }

    Destination destination() {
        return requireNonNull(destination);
    }

    void useDestination(@Nullable Destination opened) {
        destination = opened;
    }

    /** Gets an address handle if it has none, and returns false if the device refuses. */
    boolean openDestination() {
        if (destination == null) {
            try {
                destination = transport.adapter.destination(address);
            } catch (FabricException e) {
                transport.links.handleRefused(source, e);
            }
        }
        return destination != null;
    }

    void closeDestination() {
        if (destination != null) {
            destination.close(liveness.hasVanished());
            destination = null;
            vouchedFor = false;
        }
    }

    boolean canRequest(int packets) {
        return credits.allow(packets) && outbox.hasRoom(packets);
    }

    /** Notes what any packet says about its sender, and answers the first. */
    void received(Packet packet) {
        liveness.heard();
        learnFrom(packet);
        if (!spoken) {
            spoken = true;
            outbox.reply(ownHandshake());
        }
        if (transfers.size() + outbox.waitingReplies() > MAX_OBLIGATIONS) {
            throw new Violation("more than %d requests without finishing them", MAX_OBLIGATIONS);
        }
        transport.budget.makeRoom(this, 0);
    }

    /** Starts whatever can start. */
    void pump() {
        if (failure != null || !outbox.flush()) {
            return;
        }
        while (!waiting.isEmpty()
                && transport.initiator.start(this, waiting.getFirst().operation())) {
            waiting.removeFirst().started();
        }
        while (!runnable.isEmpty() && outbox.hasRoom(1)) {
            runnable.removeFirst().resume();
        }
        if (refusedCaller && waiting.isEmpty() && canRequest(1)) {
            refusedCaller = false;
            transport.host.eased();
        }
    }

    /** Returns whether the peer's death would end anything. */
    boolean isNeeded() {
        return source.isAwaited()
                || refusedCaller
                || !waiting.isEmpty()
                || !outbox.isEmpty()
                || !backlog.isEmpty()
                || transfers.anyMatch(Transfer::awaitsPeer);
    }

    /**
     * Another endpoint has appeared at this queue pair. Packets overtake each other, so the device is asked which is
     * left.
     */
    void superseded() {
        liveness.probe();
        gone = failure != null;
        forgetIfDone();
    }

    boolean isFlushed() {
        return failure != null
                || (waiting.isEmpty() && outbox.hasOnlyProbes() && !transfers.anyMatch(Transfer::isTransmit));
    }

    /** Takes a GOODBYE. The peer's device has gone on taking messages, which the peer itself has dropped. */
    void dismissed(Packet goodbye) {
        String cause = "peer gone: " + source + " has given this endpoint up";
        int dropped = goodbye.payloadLength() < Integer.BYTES
                ? 0
                : outbox.sentFrom(Bytes.getInt(goodbye.bytes(), goodbye.payloadIndex()));
        if (dropped > 0) {
            transport.host.fault(
                    source,
                    new Failure(
                            ErrorCode.PEER_GONE,
                            cause + "; the last " + dropped + " of the messages that its device took did not arrive"));
        }
        fail(new Failure(ErrorCode.PEER_GONE, cause), false);
    }

    void violated(Violation violation) {
        if (failure == null) {
            String message = source + " broke the protocol: it sent " + violation.getMessage();
            LOG.warn("{}", message);
            fail(new Failure(ErrorCode.PROTOCOL_ERROR, message), false);
        }
    }

    /**
     * Gives the peer up, after delivering what it had fully sent.
     *
     * @param isGone whether its queue pair is known to be gone; if not, the link stays, to turn its packets away
     */
    void fail(Failure why, boolean isGone) {
        if (failure != null) {
            return;
        }
        failure = why;
        gone = isGone;
        transport.count(Statistic.PEERS_FAILED);
        backlog.deliverLast();
        cut(why);
        transport.host.fail(source, why);
        sayGoodbye();
        forgetIfDone();
    }

    /** Answers a packet that came after the peer was given up. */
    void turnAway(Packet packet) {
        spoken = true;
        learnFrom(packet);
        liveness.heard();
        owesGoodbye = true;
        forgetIfDone();
    }

    /** Lets go of what a peer that has been given up no longer needs. */
    void forgetIfDone() {
        if (failure == null) {
            return;
        }
        if (owesGoodbye) {
            owesGoodbye = !sayGoodbye();
        }
        if (gone && (outbox.isEmpty() || transport.channel.isClosed())) {
            transport.links.remove(this);
        } else if (outbox.isEmpty()) {
            transport.links.retire(this);
        }
    }

    /** Ends everything, once the queue pair has closed. */
    void close(Failure why) {
        failure = why;
        cut(why);
        transport.links.remove(this);
    }

    private void cut(Failure why) {
        runnable.clear();
        transfers.toList().forEach(transfer -> transfer.fail(why));
        while (!waiting.isEmpty()) {
            waiting.getFirst().abandon(why);
        }
        backlog.clear();
        int injects = outbox.clear();
        if (injects > 0) {
            String loss = "; the last " + injects + " of the messages injected to " + source + " may be lost";
            transport.host.fault(source, new Failure(why.code(), why.message() + loss));
        }
    }

    private void learnFrom(Packet packet) {
        extended |= packet.isExtended();
        if (packet.type() == PacketType.HANDSHAKE && handshake == null) {
            handshake = packet.handshake();
            extended |= handshake.has(Feature.EXTENSION);
        }
    }

    private Packet ownHandshake() {
        return outbox.header(PacketType.HANDSHAKE).withHandshake(transport.abilities.handshake);
    }

    /** Tells a peer that may live on not to wait, and returns false if that cannot be done now. */
    private boolean sayGoodbye() {
        if (gone || transport.channel.isClosed() || (!extended && (isKnown() || !owesGoodbye))) {
            return true;
        }
        if (!outbox.canSendOnce()) {
            return false;
        }
        if (extended) {
            Work goodbye = outbox.take(outbox.header(PacketType.GOODBYE));
            Bytes.putInt(goodbye.bytes, goodbye.index + goodbye.length, backlog.nextId());
            goodbye.length += Integer.BYTES;
            outbox.sendOnce(goodbye);
        } else {
            // Its answer tells whether it would understand a goodbye.
            outbox.sendOnce(outbox.take(ownHandshake()));
        }
        return true;
    }

    private boolean refuse() {
        refusedCaller = true;
        liveness.watch();
        return false;
    }
}
