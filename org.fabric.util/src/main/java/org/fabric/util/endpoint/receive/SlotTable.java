package org.fabric.util.endpoint.receive;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.fabric.util.endpoint.source.SourceState;
import org.fabric.util.match.ReceiveTable;
import org.jspecify.annotations.Nullable;

/**
 * Plain receives that have left the ring, and are still slots. Only a message can find one, so each takes a third of the
 * cache that an operation and its place in the index would.
 */
final class SlotTable {
    /** Slots beyond this many are not kept for reuse, so that a burst leaves no memory behind. */
    private static final int KEPT_SLOTS = 1 << 14;

    private final ReceiveTable<Slot> untagged = new ReceiveTable<>();
    private final ReceiveTable<Slot> tagged = new ReceiveTable<>();
    private List<Slot> all = new ArrayList<>();
    private @Nullable Slot free;
    private int size;

    /** A receive, with its places in a table and in the order of posting. */
    static final class Slot extends ReceiveSlot {
        final ReceiveTable.Entry<Slot> entry = new ReceiveTable.Entry<>(this);
        long sequence;
        boolean posted;

        @Nullable
        Slot nextFree;
    }

    boolean isEmpty() {
        return size == 0;
    }

    /** Returns a slot for the caller to fill and then to {@link #post}. */
    Slot takeFree() {
        Slot slot = free;
        if (slot == null) {
            slot = new Slot();
            all.add(slot);
        }
        free = slot.nextFree;
        return slot;
    }

    /** Adds a receive behind all others. */
    void post(Slot slot, long sequence) {
        slot.sequence = sequence;
        slot.posted = true;
        table(slot.isTagged()).post(slot.entry, slot.source, slot.tag(), slot.ignore);
        size++;
    }

    /** Returns the oldest receive that accepts a message, and leaves it posted. */
    @Nullable
    Slot find(SourceState source, boolean isTagged, long tag) {
        return size == 0 ? null : table(isTagged).find(source, tag);
    }

    /** Clears a slot, and frees it. */
    void remove(Slot slot) {
        slot.entry.remove();
        slot.posted = false;
        slot.clear();
        slot.nextFree = free;
        free = slot;
        if (--size == 0 && all.size() > KEPT_SLOTS) {
            all = new ArrayList<>();
            free = null;
        }
    }

    /** Returns the receives, oldest first. */
    List<Slot> inOrder() {
        return all.stream()
                .filter(slot -> slot.posted)
                .sorted(Comparator.comparingLong(slot -> slot.sequence))
                .toList();
    }

    private ReceiveTable<Slot> table(boolean isTagged) {
        return isTagged ? tagged : untagged;
    }
}
