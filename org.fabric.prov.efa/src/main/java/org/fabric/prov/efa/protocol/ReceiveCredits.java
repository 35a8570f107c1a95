package org.fabric.prov.efa.protocol;

import org.fabric.prov.efa.peer.RemoteEndpoint;
import org.fabric.prov.efa.receive.Backpressure;
import org.fabric.prov.efa.send.PeerSender;
import org.fabric.prov.efa.send.WorkRequest;
import org.fabric.prov.efa.wire.Field;
import org.fabric.prov.efa.wire.Packet;
import org.fabric.prov.efa.wire.PacketType;
import org.fabric.util.transfer.Violation;

/** The receiver's side of the flow control that {@link SendCredits} describes. */
final class ReceiveCredits {
    private static final int BATCH = SendCredits.WINDOW / 4;

    private final RemoteEndpoint peer;
    private final PeerSender sender;
    private final Backpressure backpressure;
    private int arrived;
    private int consumed;
    private int reported;

    /** How often the peer has been told that the pressure has come or gone. */
    private int pressureChanges;

    ReceiveCredits(RemoteEndpoint peer, PeerSender sender, Backpressure backpressure) {
        this.peer = peer;
        this.sender = sender;
        this.backpressure = backpressure;
    }

    /** Counts a request packet that has come. */
    void arrived() {
        if (++arrived - reported > SendCredits.WINDOW && peer.isExtended()) {
            throw new Violation("more requests than it had credit for");
        }
    }

    /** Counts request packets that have been served, and returns credit for them in batches. */
    void consumed(int packets) {
        consumed += packets;
        if (consumed - reported >= BATCH && peer.isExtended()) {
            reported = consumed;
            sender.sendOrQueue(lastReport());
        }
    }

    /** Starts a CREDIT with the count that was last reported. */
    Packet lastReport() {
        return sender.header(PacketType.CREDIT).set(Field.CONSUMED, reported);
    }

    /** Returns whether the endpoint is under pressure, for the handshake that is about to tell the peer so. */
    boolean pressureForHandshake() {
        pressureChanges = backpressure.isUnderPressure() ? 1 : 0;
        return backpressure.isUnderPressure();
    }

    /**
     * Tells the peer if the pressure is not what it was last told. A notice is never queued, so that none pile up for a
     * paused peer; the caller tries again when there is room.
     */
    void announcePressure() {
        boolean told = (pressureChanges & 1) != 0;
        if (told != backpressure.isUnderPressure() && peer.isExtended() && sender.hasRoom(1)) {
            WorkRequest notice = sender.prepare(WorkRequest.Kind.CONTROL, lastReport());
            sender.send(notice.appendInt(++pressureChanges), PeerSender.NO_TRANSFER);
        }
    }
}
