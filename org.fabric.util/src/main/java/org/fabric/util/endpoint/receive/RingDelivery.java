package org.fabric.util.endpoint.receive;

import java.nio.ByteBuffer;
import org.fabric.util.endpoint.InOrderDelivery;
import org.fabric.util.endpoint.source.SourceState;

/** Completes the receives at the head of the ring with one source's messages. What does not change in a run is checked once. */
final class RingDelivery extends InOrderDelivery {
    private final SourceState source;
    private final ReceiveRing ring;
    private final PostedReceives posted;
    private final PendingReceives pending;
    private final RevocableMatches revocable;

    RingDelivery(SourceState source, PostedReceives posted, PendingReceives pending, RevocableMatches revocable) {
        this.source = source;
        this.posted = posted;
        this.pending = pending;
        this.revocable = revocable;
        ring = posted.ring;
    }

    /** After a hand-over, a message may resume another. */
    @Override
    public boolean isOpen() {
        return !ring.isEmpty() && revocable.isEmpty() && !source.hasLeftPeerPath() && !source.isEvicted();
    }

    @Override
    public boolean deliver(boolean tagged, long tag, ByteBuffer bytes, int index, int length) {
        ReceiveSlot slot = ring.first();
        if (!fill(slot, posted.anyInTables(), tagged, tag, bytes, index, length)) {
            return false;
        }
        pending.report(slot, source, tag, false, 0, length);
        slot.clear();
        end(1, length);
        return true;
    }

    /** It makes two passes, since one loop would hold more values than there are registers. */
    @Override
    public int deliverRun(boolean tagged, ByteBuffer bytes, int tagIndex, int index, int length, int count) {
        int filled = fillRun(tagged, bytes, tagIndex, index, length, Math.min(count, ring.size()));
        if (filled > 0) {
            pending.reportRun(ring, filled, source, length);
            end(filled, length);
        }
        return filled;
    }

    private int fillRun(boolean tagged, ByteBuffer bytes, int tagIndex, int index, int length, int count) {
        boolean anyOlder = posted.anyInTables();
        int i = 0;
        while (i < count) {
            long tag = tagged ? bytes.getLong(tagIndex + i * STRIDE) : 0;
            ReceiveSlot slot = ring.get(i);
            if (!fill(slot, anyOlder, tagged, tag, bytes, index + i * STRIDE, length)) {
                break;
            }
            slot.tag = tag; // The pattern has served, and the second pass needs the message's tag.
            i++;
        }
        return i;
    }

    private boolean fill(
            ReceiveSlot slot, boolean anyOlder, boolean tagged, long tag, ByteBuffer bytes, int index, int length) {
        return slot.accepts(source, tagged, tag)
                && length <= slot.length
                && !(anyOlder && posted.isInAnyTable(source, tagged, tag))
                && slot.fill(bytes, index, length);
    }

    private void end(int messages, int length) {
        ring.removeFirst(messages);
        pending.slotsCompleted(messages, (long) messages * length);
        if (source.hasTickets()) {
            source.countSmallArrivals(messages);
        }
    }
}
