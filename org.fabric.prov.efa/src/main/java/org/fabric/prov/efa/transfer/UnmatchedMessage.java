package org.fabric.prov.efa.transfer;

import java.nio.ByteBuffer;
import java.util.function.Supplier;
import org.fabric.prov.efa.heap.HeapBudget;
import org.fabric.prov.efa.heap.PacketCopy;
import org.fabric.prov.efa.stats.Statistics;
import org.fabric.prov.efa.wire.Field;
import org.fabric.prov.efa.wire.Packet;
import org.fabric.prov.efa.wire.PacketType;
import org.fabric.util.endpoint.Envelope;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.Rendezvous;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.transfer.Ranges;
import org.jspecify.annotations.Nullable;

/**
 * A long-CTS or long-read message, from its request until a receive takes it. The matcher holds it meanwhile. It then
 * hands the receive to the receiving half of its subprotocol, and ends.
 */
public final class UnmatchedMessage extends Transfer {
    private static final ByteBuffer NO_BYTES = ByteBuffer.allocate(0);

    private final HeapBudget heap;
    private final Supplier<LongCtsReceive> longCtsReceives;
    private final Supplier<LongReadReceive> longReadReceives;
    private final Ranges sources = new Ranges();
    private final Rendezvous rendezvous = new Rendezvous() {
        @Override
        protected void start(Operation receive) {
            matched(receive);
        }

        @Override
        protected void discard() {
            matched(null);
        }
    };

    private PacketType type = PacketType.LONGCTS_RTM;
    private long length;
    private int messageId;

    /** libfabric fills the request of a long-CTS message with its first bytes, and may send a runt ahead of a read. */
    private @Nullable PacketCopy firstBytes;

    UnmatchedMessage(
            TransportHost host,
            Statistics statistics,
            HeapBudget heap,
            Supplier<LongCtsReceive> longCtsReceives,
            Supplier<LongReadReceive> longReadReceives) {
        super(host, statistics);
        this.heap = heap;
        this.longCtsReceives = longCtsReceives;
        this.longReadReceives = longReadReceives;
    }

    /** Offers a message to the matcher, and returns false if that has no room. */
    public boolean announce(TransferTable table, Packet request, Envelope envelope) {
        open(table, Kind.UNMATCHED);
        setPeerId(request.getInt(Field.SEND_ID));
        type = request.type();
        length = request.get(Field.LENGTH);
        messageId = request.getInt(Field.MESSAGE_ID);
        sources.set(request.sources());
        if (request.payloadLength() > 0) {
            firstBytes = heap.keepFirstBytes(request.bytes(), request.payloadIndex(), request.payloadLength());
        }
        if (host.announce(peer().source(), envelope, rendezvous)) {
            return true;
        }
        end(null);
        return false;
    }

    @Override
    void fail(Failure why) {
        host.withdraw(rendezvous, why);
        end(why);
    }

    @Override
    void release() {
        if (firstBytes != null) {
            heap.dropFirstBytes(firstBytes);
            firstBytes = null;
        }
    }

    /** Takes the receive that has matched, or null if the message is discarded. */
    private void matched(@Nullable Operation receive) {
        ByteBuffer bytes = firstBytes == null ? NO_BYTES : firstBytes.bytes();
        int count = firstBytes == null ? 0 : firstBytes.length();
        if (!type.isForReading()) {
            openLongCts(receive).accept(type.wantsReceipt(), bytes, 0, count);
        } else if (receive == null) {
            table().replies.endOfRead(peerId(), id);
        } else if (!longReadReceives.get().start(table(), receive, sources, peerId(), bytes, count)) {
            openLongCts(receive).declineToRead(bytes, count);
        }
        end(null);
    }

    private LongCtsReceive openLongCts(@Nullable Operation receive) {
        LongCtsReceive transfer = longCtsReceives.get();
        transfer.openMessage(table(), receive, length, peerId(), messageId);
        return transfer;
    }
}
