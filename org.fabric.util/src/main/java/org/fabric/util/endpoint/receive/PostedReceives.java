package org.fabric.util.endpoint.receive;

import java.util.List;
import org.fabric.util.endpoint.Envelope;
import org.fabric.util.endpoint.MessageBytes;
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
 * constant time. After a message that passes most of the ring over, the next receives go straight to the tables.
 *
 * <p>One cancel could have to turn any number of slots into operations. So the ring is short and the tables of
 * slots are unused, until many messages have needed a table with no such call in between.
 */
final class PostedReceives implements OperationIndex.Deferred {
    private static final int SHORT_RING = 1024;
    private static final int MATCHES_BEFORE_SLOTS = 2048;

    final ReceiveRing ring;

    private final SlotTable slots = new SlotTable();
    private final ReceiveTable<Receive> untagged = new ReceiveTable<>();
    private final ReceiveTable<Receive> tagged = new ReceiveTable<>();
    private final PendingReceives pending;
    private final OperationIndex index;

    /** Whether the index knows that there may be receives in slots. */
    private boolean deferred;

    /** The messages that have needed a table since all slots were last turned into operations. */
    private long matches;

    /** How many more receives skip the ring, which is empty meanwhile. */
    private int skips;

    /** The length up to which the ring is ready, which is 0 unless the index knows of it and no receive skips it. */
    private int readyLength;

    PostedReceives(PendingReceives pending, OperationIndex index) {
        this.pending = pending;
        this.index = index;
        ring = new ReceiveRing(pending.queue());
    }

    /** Returns whether a receive can be appended to the ring with no more ado. It never is before the first {@link #freeSlot}. */
    boolean isRingReady() {
        return ring.size() < readyLength;
    }

    /** Returns a free slot, for the caller to fill and then to {@link #post}. */
    ReceiveSlot freeSlot() {
        if (!deferred || isRingFull()) {
            prepareRing();
        }
        readyLength = skips > 0 ? 0 : SHORT_RING;
        return skips > 0 ? slots.takeFree() : ring.append();
    }

    /** Puts the slot behind all others. */
    void post(ReceiveSlot slot) {
        if (slot instanceof SlotTable.Slot skipping) {
            skips--;
            slots.post(skipping, pending.nextSequence());
        }
    }

    /** Posts an operation behind all others. */
    void add(Receive receive) {
        spillAll();
        receive.postIn(table(receive.isTagged()));
    }

    boolean isEmpty() {
        return ring.isEmpty() && !anyInTables();
    }

    /** Completes the oldest receive that accepts a message, if that is still a slot and has room for it. */
    boolean deliver(SourceState source, Envelope message, MessageBytes bytes) {
        if (findInTable(source, message.isTagged(), message.tag()) != null) {
            matches++;
            return false;
        }
        SlotTable.Slot slot = slots.find(source, message.isTagged(), message.tag());
        return slot == null ? deliverToRing(source, message, bytes) : deliverToTable(slot, source, message, bytes);
    }

    /** Returns whether any receive accepts a message. */
    boolean accept(SourceState source, boolean isTagged, long tag) {
        return isInAnyTable(source, isTagged, tag) || passOver(source, isTagged, tag);
    }

    boolean anyInTables() {
        return !tagged.isEmpty() || !untagged.isEmpty() || !slots.isEmpty();
    }

    boolean isInAnyTable(SourceState source, boolean isTagged, long tag) {
        return slots.find(source, isTagged, tag) != null || findInTable(source, isTagged, tag) != null;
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
        readyLength = 0;
    }

    private static boolean isPosted(PendingOperation operation) {
        return ((Receive) operation).isPosted();
    }

    private boolean deliverToRing(SourceState source, Envelope message, MessageBytes bytes) {
        int waiting = ring.size();
        if (!passOver(source, message.isTagged(), message.tag()) || !complete(ring.first(), source, message, bytes)) {
            return false;
        }
        int passedOver = waiting - ring.size();
        ring.first().clear();
        ring.removeFirst(1);
        // The rest is spilled only if that at most doubles this message's work.
        if (passedOver > ring.size() && allowsManySlots()) {
            spillRing();
            skips = SHORT_RING;
            readyLength = 0;
        }
        return true;
    }

    private boolean deliverToTable(SlotTable.Slot slot, SourceState source, Envelope message, MessageBytes bytes) {
        matches++;
        if (!complete(slot, source, message, bytes)) {
            return false;
        }
        slots.remove(slot);
        return true;
    }

    private boolean complete(ReceiveSlot slot, SourceState source, Envelope message, MessageBytes bytes) {
        if (message.length() > slot.length() || !slot.fill(bytes, (int) message.length())) {
            return false;
        }
        pending.report(slot, source, message.tag(), message.hasData(), message.data(), message.length());
        pending.slotsCompleted(1, message.length());
        return true;
    }

    /** Spills the receives ahead of the first that accepts a message, and returns whether there is one. */
    private boolean passOver(SourceState source, boolean isTagged, long tag) {
        while (!ring.isEmpty() && !ring.first().accepts(source, isTagged, tag)) {
            spillFirst();
        }
        return !ring.isEmpty();
    }

    private boolean isRingFull() {
        return ring.size() >= SHORT_RING && !allowsManySlots();
    }

    private boolean allowsManySlots() {
        return matches >= MATCHES_BEFORE_SLOTS;
    }

    private void prepareRing() {
        if (isRingFull()) {
            spillFirst();
        }
        if (!deferred) {
            index.defer(this);
            deferred = true;
        }
    }

    private void spillAll() {
        matches = 0;
        skips = 0;
        if (!slots.isEmpty()) {
            slots.inOrder().forEach(slot -> take(slot).postIn(table(slot.isTagged())));
        }
        spillRing();
    }

    private void spillRing() {
        while (!ring.isEmpty()) {
            spillFirst();
        }
    }

    private void spillFirst() {
        if (allowsManySlots()) {
            SlotTable.Slot slot = slots.takeFree();
            ring.first().moveTo(slot);
            slots.post(slot, pending.nextSequence());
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
        ReceiveSlot slot = ring.first();
        Receive receive = pending.materialize(slot);
        slot.clear();
        ring.removeFirst(1);
        return receive;
    }

    private ReceiveTable<Receive> table(boolean isTagged) {
        return isTagged ? tagged : untagged;
    }
}
