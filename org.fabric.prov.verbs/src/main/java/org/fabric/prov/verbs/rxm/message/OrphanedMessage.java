package org.fabric.prov.verbs.rxm.message;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.fabric.prov.verbs.rxm.queue.ReceiveBuffers;
import org.fabric.prov.verbs.rxm.stats.Statistic;
import org.fabric.prov.verbs.rxm.stats.Statistics;
import org.fabric.prov.verbs.rxm.wire.Packet;
import org.fabric.util.endpoint.Envelope;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.Rendezvous;
import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.TransportHost;

/**
 * A message whose sender has gone, and for which the matcher has no room even beyond its limit. Its send may have
 * succeeded, so it must be kept. Its bytes stay in the receive buffers that they came in, which are off the heap and were
 * allocated anyway, and only an announcement waits in the matcher.
 */
final class OrphanedMessage extends Rendezvous {
    private final TransportHost host;
    private final Statistics statistics;
    private final ReceiveBuffers buffers;
    private final List<ByteBuffer> pieces = new ArrayList<>(1);

    OrphanedMessage(TransportHost host, Statistics statistics, ReceiveBuffers buffers) {
        this.host = host;
        this.statistics = statistics;
        this.buffers = buffers;
    }

    /** Adds the payload of a packet that lies in the receive buffers. */
    OrphanedMessage add(Packet packet) {
        pieces.add(packet.bytes().slice(packet.payloadIndex(), packet.payloadLength()));
        return this;
    }

    /** Gives the whole message to the matcher. */
    void announce(Source source, Envelope envelope) {
        statistics.count(Statistic.RECEIVED_ORPHANED);
        buffers.retain();
        host.forceAnnounce(source, envelope, this);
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
        buffers.release();
    }

    @Override
    protected void discard() {
        buffers.release();
    }
}
