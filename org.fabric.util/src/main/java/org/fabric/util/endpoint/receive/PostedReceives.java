package org.fabric.util.endpoint.receive;

import java.nio.ByteBuffer;
import java.util.List;
import org.fabric.util.endpoint.Envelope;
import org.fabric.util.endpoint.MessageBatch;
import org.fabric.util.endpoint.operation.OperationIndex;
import org.fabric.util.endpoint.operation.PendingOperation;
import org.fabric.util.endpoint.source.SourceState;
import org.fabric.util.match.ReceiveTable;
import org.jspecify.annotations.Nullable;

/**
 * The receives that wait for a message, in three places:
 *
 * <pre>
 *   older ◀─────────────────────────────────────────────────────────────▶ younger
 *   [ tables of operations ]   ◀── spill ──   [ tables of slots ]   ◀── spill ──   [ ring ]   ◀── post
 * </pre>
 *
 * A plain receive starts in the ring, and a message that arrives in order takes the ring's first: no hashing, and no
 * operation. A receive spills into a table when a message passes it over. It becomes an operation when anything must find
 * it by another key, or when one that is not plain is posted behind it. Each takes each step once at most, so matching takes
 * constant time.
 *
 * <p>One cancel could thus have to turn any number of slots into operations. So receives stay slots outside the ring only
 * after many have been matched with no such call.
 */
final class PostedReceives implements OperationIndex.Deferred {
    private static final int MATCHES_BEFORE_SLOTS = 2048;

    private final ReceiveRing ring = new ReceiveRing();
    private final SlotTable slots = new SlotTable();
    private final ReceiveTable<Receive> untagged = new ReceiveTable<>();
    private final ReceiveTable<Receive> tagged = new ReceiveTable<>();
    private final PendingReceives pending;
    private final OperationIndex index;

    /** Whether the index knows that there may be receives in slots. */
    private boolean deferred;

    /** The messages that have needed a table since all slots were last turned into operations. */
    private long matches;

    PostedReceives(PendingReceives pending, OperationIndex index) {
        this.pending = pending;
        this.index = index;
    }

    /** Returns a slot behind all others, for the caller to fill. */
    ReceiveSlot append() {
        if (!deferred || ring.isFull()) {
            prepareRing();
        }
        return ring.append();
    }

    /** Posts an operation behind all others. */
    void add(Receive receive) {
        spillAll();
        receive.postIn(table(receive.isTagged()));
    }

    /** Completes the ring's first receive, if that is the one for a message and has room for it. */
    boolean deliverInOrder(SourceState source, Envelope message, ByteBuffer bytes, int at) {
        if (ring.isEmpty()) {
            return false;
        }
        ReceiveSlot slot = ring.get(0);
        if (!slot.accepts(source, message.isTagged(), message.tag())
                || isInAnyTable(source, message.isTagged(), message.tag())
                || !complete(slot, source, message, bytes, at)) {
            return false;
        }
        slot.clear();
        ring.removeFirst(1);
        return true;
    }

    /** Does the same for one message of a batch after another, and returns how many it has completed. */
    int deliverInOrder(SourceState source, MessageBatch batch, int count, ByteBuffer bytes) {
        boolean anyOlder = !tagged.isEmpty() || !untagged.isEmpty() || !slots.isEmpty();
        int limit = Math.min(count, ring.size());
        int done = 0;
        long total = 0;
        for (; done < limit; done++) {
            ReceiveSlot slot = ring.get(done);
            long tag = batch.tag(done);
            int length = batch.length(done);
            if (!slot.accepts(source, batch.isTagged(done), tag)
                    || length > slot.length
                    || (anyOlder && isInAnyTable(source, slot.tagged, tag))
                    || !slot.fill(bytes, batch.index(done), length)) {
                break;
            }
            pending.report(slot, source, tag, false, 0, length);
            slot.clear();
            total += length;
        }
        ring.removeFirst(done);
        pending.slotsCompleted(done, total);
        return done;
    }

    /** Completes a receive of the tables of slots, if that is the one for a message and has room for it. */
    boolean deliverOutOfOrder(SourceState source, Envelope message, ByteBuffer bytes, int at) {
        matches++;
        SlotTable.Slot slot = slots.find(source, message.isTagged(), message.tag());
        if (slot == null
                || findInTable(source, message.isTagged(), message.tag()) != null
                || !complete(slot, source, message, bytes, at)) {
            return false;
        }
        slots.remove(slot);
        return true;
    }

    /** Returns whether any receive accepts a message. */
    boolean accept(SourceState source, boolean isTagged, long tag) {
        return isInAnyTable(source, isTagged, tag) || passOver(source, isTagged, tag);
    }

    /** Returns the oldest receive for a message if that is an operation, and leaves it posted. */
    @Nullable
    Receive findInTable(SourceState source, boolean isTagged, long tag) {
        ReceiveTable<Receive> table = table(isTagged);
        return table.isEmpty() ? null : table.find(source, tag);
    }

    /** Takes the oldest receive for a message that has found no operation. */
    @Nullable
    Receive takePlain(SourceState source, boolean isTagged, long tag) {
        SlotTable.Slot slot = slots.find(source, isTagged, tag);
        if (slot != null) {
            return take(slot);
        }
        return passOver(source, isTagged, tag) ? takeFirst() : null;
    }

    /** Returns the oldest receive with this context. */
    @Nullable
    Receive withContext(Object context) {
        spillAll();
        return (Receive) index.first(context, pending.scope(), PostedReceives::isPosted);
    }

    /** Returns the receives that name a source, oldest first. */
    List<Receive> naming(SourceState source) {
        spillAll();
        return index.dependents(source).stream()
                .filter(PostedReceives::isPosted)
                .map(Receive.class::cast)
                .toList();
    }

    @Override
    public void materialize() {
        spillAll();
        deferred = false;
    }

    private static boolean isPosted(PendingOperation operation) {
        return ((Receive) operation).isPosted();
    }

    private boolean isInAnyTable(SourceState source, boolean isTagged, long tag) {
        return slots.find(source, isTagged, tag) != null || findInTable(source, isTagged, tag) != null;
    }

    private boolean complete(ReceiveSlot slot, SourceState source, Envelope message, ByteBuffer bytes, int at) {
        if (message.length() > slot.length || !slot.fill(bytes, at, (int) message.length())) {
            return false;
        }
        pending.report(slot, source, message.tag(), message.hasData(), message.data(), message.length());
        pending.slotsCompleted(1, message.length());
        return true;
    }

    /** Spills the receives ahead of the first that accepts a message, and returns whether there is one. */
    private boolean passOver(SourceState source, boolean isTagged, long tag) {
        while (!ring.isEmpty() && !ring.get(0).accepts(source, isTagged, tag)) {
            spillFirst();
        }
        return !ring.isEmpty();
    }

    private void prepareRing() {
        if (ring.isFull()) {
            spillFirst();
        }
        if (!deferred) {
            index.defer(this);
            deferred = true;
        }
    }

    private void spillAll() {
        matches = 0;
        if (!slots.isEmpty()) {
            slots.inOrder().forEach(slot -> take(slot).postIn(table(slot.tagged)));
        }
        while (!ring.isEmpty()) {
            spillFirst();
        }
    }

    private void spillFirst() {
        if (matches >= MATCHES_BEFORE_SLOTS) {
            slots.add(ring.get(0), pending.nextSequence());
            ring.removeFirst(1);
        } else {
            Receive receive = takeFirst();
            receive.postIn(table(receive.isTagged()));
        }
    }

    private Receive take(SlotTable.Slot slot) {
        Receive receive = pending.materialize(slot);
        receive.sequence = slot.sequence;
        slots.remove(slot);
        return receive;
    }

    private Receive takeFirst() {
        ReceiveSlot slot = ring.get(0);
        Receive receive = pending.materialize(slot);
        slot.clear();
        ring.removeFirst(1);
        return receive;
    }

    private ReceiveTable<Receive> table(boolean isTagged) {
        return isTagged ? tagged : untagged;
    }
}
