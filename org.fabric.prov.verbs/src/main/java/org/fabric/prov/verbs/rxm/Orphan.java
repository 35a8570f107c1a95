package org.fabric.prov.verbs.rxm;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.fabric.prov.verbs.rxm.wire.Packet;
import org.fabric.util.endpoint.Envelope;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.Rendezvous;
import org.fabric.util.endpoint.TransportHost;

/**
 * A message whose sender has gone, and for which the matcher has no room, even by its overdraft. Its send may have
 * succeeded, so it must be kept. It stays in the receive buffers that it came in, which are off the heap and were
 * allocated already, and waits in the matcher as an announcement.
 */
final class Orphan extends Rendezvous {
    private final RxmLink link;
    private final TransportHost host;
    private final Intake intake;
    private final List<ByteBuffer> pieces = new ArrayList<>(1);

    Orphan(RxmLink link) {
        this.link = link;
        host = link.transport.host;
        intake = link.intake();
    }

    /** Adds the payload of a packet that is in the link's receive buffers. */
    Orphan add(Packet packet) {
        pieces.add(packet.bytes().slice(packet.payloadIndex(), packet.payloadLength()));
        return this;
    }

    /** Gives the whole message to the matcher. */
    void announce(Envelope envelope) {
        link.transport.count(Statistic.RECEIVED_ORPHANED);
        intake.retain();
        host.forceAnnounce(link.source(), envelope, this);
    }

    @Override
    protected void start(Operation receive) {
        long position = 0;
        for (ByteBuffer piece : pieces) {
            int count = (int) Math.min(piece.capacity(), receive.length() - position);
            receive.payload().copyFrom(position, piece, 0, count);
            position += count;
        }
        host.complete(receive);
        intake.release();
    }

    @Override
    protected void discard() {
        intake.release();
    }
}
