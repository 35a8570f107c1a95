package org.fabric.prov.verbs.rxm.message;

import java.util.function.BooleanSupplier;
import org.fabric.prov.verbs.rxm.queue.LinkHandle;
import org.fabric.prov.verbs.rxm.queue.SendChannel;
import org.fabric.prov.verbs.rxm.wire.Handshake;
import org.fabric.prov.verbs.rxm.wire.Handshake.Feature;
import org.fabric.prov.verbs.rxm.wire.Packet;
import org.fabric.prov.verbs.rxm.wire.PacketType;

/**
 * Decides which of a link's messages succeed only once the receiver has confirmed them with a <i>receipt</i>.
 *
 * <p>Normally a send succeeds when the peer's device has it, and the receiver must then keep the message even if the sender
 * closes. An endpoint that is full cannot promise that to ever more senders. It says so in its handshake, and a new peer
 * then asks for a receipt for every message, until one of them says that there is room again. The application can also
 * ask for a receipt, with {@code DELIVERY_COMPLETE}. libfabric knows nothing of receipts.
 */
public final class DeliveryReceipts {
    /** The control word of a receipt from an endpoint that has room for unexpected messages. */
    private static final long HAS_ROOM = 1;

    private final LinkHandle link;
    private final SendChannel channel;
    private final BooleanSupplier isFull;
    private boolean peerIsFull;
    /** Whether the peer believes this endpoint to be full. */
    private boolean announcedFull;

    DeliveryReceipts(LinkHandle link, SendChannel channel, BooleanSupplier isFull) {
        this.link = link;
        this.channel = channel;
        this.isFull = isFull;
    }

    /** Takes the two handshakes of the connection that has won. */
    public void connect(Handshake own, Handshake peer) {
        peerIsFull = peer.has(Feature.FULL);
        announcedFull = peer.has(Feature.EXTENSION) && own.has(Feature.FULL);
    }

    /** Returns whether every message to the peer needs a receipt. */
    boolean areRequired() {
        return peerIsFull;
    }

    void received(Packet receipt) {
        peerIsFull &= receipt.control() != HAS_ROOM;
    }

    /** Confirms a message that has been delivered, if its last packet asks for that. */
    void acknowledge(Packet last) {
        if (asksForReceipt(last)) {
            boolean full = isFull.getAsBoolean();
            announcedFull &= full;
            channel.reply(PacketType.DONE, last.id(), full ? 0 : HAS_ROOM, 0);
        }
    }

    /** Returns whether a message must be kept whatever the limits, because its sender has gone believing it delivered. */
    boolean mustKeep(Packet last) {
        return link.hasEnded() && !asksForReceipt(last) && !announcedFull;
    }

    private boolean asksForReceipt(Packet last) {
        return channel.isExtended() && last.wantsReceipt();
    }
}
