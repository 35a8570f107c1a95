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

    /** Removes the oldest slots, which the caller has cleared or reported. */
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
        boolean crowded = size() + queue.unread() + 1 >= slots.length;
        if (crowded || inTheWay.isUnread()) {
            renew(crowded || slots.length < KEPT_LENGTH ? 2 * slots.length : slots.length);
        } else {
            slots[tail & (slots.length - 1)] = new ReceiveSlot();
        }
        return get(size());
    }

    /** Leaves the old array, and the slots that it has lent, to the queue. */
    private void renew(int length) {
        int size = size();
        ReceiveSlot[] array = new ReceiveSlot[length];
        Arrays.setAll(array, i -> i < slots.length && (i < size || get(i).isFree()) ? get(i) : new ReceiveSlot());
        moveTo(array);
        head = 0;
        tail = size;
    }

    private void moveTo(ReceiveSlot[] array) {
        if (slots.length >= KEPT_LENGTH) {
            queue.forgetProducers();
        }
        slots = array;
    }
}
