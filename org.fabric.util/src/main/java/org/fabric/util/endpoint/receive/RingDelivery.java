package org.fabric.util.endpoint.receive;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import java.nio.LongBuffer;
import org.fabric.api.Peer;
import org.fabric.util.endpoint.InOrderDelivery;
import org.fabric.util.endpoint.source.SourceState;
import org.fabric.util.memory.Bytes;
import org.jspecify.annotations.Nullable;

/** Completes the receives at the head of the ring with one source's messages. What does not change in a run is checked once. */
final class RingDelivery extends InOrderDelivery {
    private final SourceState source;
    private final ReceiveRing ring;
    private final PostedReceives posted;
    private final PendingReceives pending;
    private final RevocableMatches revocable;
    private @Nullable Parties parties;

    // What isOpen has found, so that a message for which its caller then waits need not wait for these.
    private boolean anyOlder;
    private boolean partiesStand;

    RingDelivery(SourceState source, PostedReceives posted, PendingReceives pending, RevocableMatches revocable) {
        this.source = source;
        this.posted = posted;
        this.pending = pending;
        this.revocable = revocable;
        ring = posted.ring;
    }

    /** After a hand-over, a message may resume another. */
    @Override
    @SuppressWarnings("ReferenceEquality")
    public boolean isOpen() {
        anyOlder = posted.anyInTables();
        partiesStand =
                parties != null && parties.peer() == pending.peerOf(source, null) && source.hasSender(parties.sender());
        return !ring.isEmpty() && revocable.isEmpty() && !source.hasLeftPeerPath() && !source.isEvicted();
    }

    @Override
    public boolean deliver(boolean tagged, long tag, ByteBuffer bytes, int index, int length) {
        ReceiveSlot slot = ring.first();
        if (!takes(slot, anyOlder, tagged, tag, length) || !slot.fill(bytes, index, length)) {
            return false;
        }
        slot.complete(parties(), tag, length);
        ring.reportFirst(1, slot.reported);
        end(1, length);
        return true;
    }

    /** A run is of receives that all want a completion, or all want none. */
    @Override
    public int deliverRun(
            boolean tagged, ByteBuffer bytes, int tagIndex, int index, int stride, int length, int count) {
        Parties named = parties();
        boolean reported = ring.first().reported;
        // Each copy makes the JIT load fields anew, but not locals.
        boolean older = anyOlder;
        int wanted = Math.min(count, ring.size());
        int filled = 0;
        for (int ahead = 0; filled < wanted; filled++, ahead += stride) {
            long tag = tagged ? Bytes.getLong(bytes, tagIndex + ahead) : 0;
            ReceiveSlot slot = ring.get(filled);
            if (slot.reported != reported
                    || !takes(slot, older, tagged, tag, length)
                    || !slot.fill(bytes, index + ahead, length)) {
                break;
            }
            slot.complete(named, tag, length);
        }
        return endRun(filled, reported, length);
    }

    @Override
    public int deliverCompact(boolean tagged, ByteBuffer bytes, LongBuffer words, int tagWord, int length, int count) {
        Parties named = parties();
        boolean reported = ring.first().reported;
        boolean older = anyOlder;
        int wanted = Math.min(count, ring.size());
        int filled = 0;
        for (; filled < wanted; filled++) {
            int word = tagWord + filled * COMPACT_WORDS;
            long tag = tagged ? words.get(word) : 0;
            ReceiveSlot slot = ring.get(filled);
            if (slot.reported != reported
                    || !takes(slot, older, tagged, tag, length)
                    || !slot.fill(bytes, words, word + 1, length)) {
                break;
            }
            slot.complete(named, tag, length);
        }
        return endRun(filled, reported, length);
    }

    private int endRun(int filled, boolean reported, int length) {
        if (filled > 0) {
            ring.reportFirst(filled, reported);
            end(filled, length);
        }
        return filled;
    }

    /** Returns whom the source's completions name now, which is mostly the same as the last time. */
    private Parties parties() {
        return partiesStand ? requireNonNull(parties) : findParties();
    }

    @SuppressWarnings("ReferenceEquality")
    private Parties findParties() {
        Peer peer = pending.peerOf(source, null);
        Peer sender = source.sender();
        if (parties == null || parties.peer() != peer || parties.sender() != sender) {
            parties = new Parties(pending.endpoint(), peer, sender);
        }
        return parties;
    }

    private boolean takes(ReceiveSlot slot, boolean older, boolean tagged, long tag, int length) {
        return slot.accepts(source, tagged, tag)
                && length <= slot.length()
                && !(older && posted.isInAnyTable(source, tagged, tag));
    }

    private void end(int messages, int length) {
        ring.removeFirst(messages);
        pending.slotsCompleted(messages, (long) messages * length);
        if (source.hasTickets()) {
            source.countSmallArrivals(messages);
        }
    }
}
