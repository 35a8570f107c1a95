package org.fabric.util.endpoint.receive;

import java.util.Arrays;
import org.fabric.util.queue.ToolkitCompletionQueue;

/**
 * The youngest plain receives, in the order in which they were posted. Behind its head lie those that it has lent to the queue.
 *
 * <pre>
 *   [ being read | unread | unread ] [ head: posted | posted | posted ] [ tail: free | free ]
 * </pre>
 */
final class ReceiveRing {
    /** A longer array is dropped once it is empty, so that a burst leaves no memory behind. */
    private static final int KEPT_LENGTH = 1 << 14;

    private final ToolkitCompletionQueue queue;
    private ReceiveSlot[] slots = {new ReceiveSlot()};

    // These count up, and wrap around.
    private int head;
    private int tail;

    ReceiveRing(ToolkitCompletionQueue queue) {
        this.queue = queue;
    }

    boolean isEmpty() {
        return head == tail;
    }

    int size() {
        return tail - head;
    }

    ReceiveSlot first() {
        return slots[head & (slots.length - 1)];
    }

    /** Returns the receive at a position, counted from the oldest. */
    ReceiveSlot get(int position) {
        return slots[(head + position) & (slots.length - 1)];
    }

    /** Frees the oldest slots, which the caller has cleared. */
    void removeFirst(int count) {
        head += count;
        if (isEmpty() && slots.length > KEPT_LENGTH) {
            moveTo(new ReceiveSlot[] {new ReceiveSlot()});
        }
    }

    /** Lends the oldest slots to the completion queue, or else frees them. They have completed, and are about to be removed. */
    void reportFirst(int count, boolean reported) {
        if (reported) {
            queue.borrow(slots, head, count);
            return;
        }
        for (int i = 0; i < count; i++) {
            get(i).free();
        }
    }

    /** Returns a new last slot, for the caller to fill. */
    ReceiveSlot append() {
        int size = size();
        ReceiveSlot slot = get(size);
        if (size == slots.length || !slot.isFree()) {
            slot = makeRoom(slot);
        }
        tail++;
        return slot;
    }

    /** The queue finds an unread slot by its place, so only one that a handler has kept for a whole lap can be replaced there. */
    private ReceiveSlot makeRoom(ReceiveSlot inTheWay) {
        int size = size();
        int needed = size + queue.unread() + 1;
        if (needed < slots.length && !inTheWay.isUnread()) {
            slots[tail & (slots.length - 1)] = new ReceiveSlot();
        } else {
            int length = Math.max(2 * Integer.highestOneBit(needed), Math.min(2 * slots.length, KEPT_LENGTH));
            ReceiveSlot[] larger = new ReceiveSlot[length];
            Arrays.setAll(larger, i -> i < size ? get(i) : new ReceiveSlot());
            moveTo(larger);
            head = 0;
            tail = size;
        }
        return get(size);
    }

    private void moveTo(ReceiveSlot[] array) {
        if (slots.length >= KEPT_LENGTH) {
            queue.forgetProducers();
        }
        slots = array;
    }
}
