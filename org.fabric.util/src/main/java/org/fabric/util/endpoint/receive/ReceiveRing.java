package org.fabric.util.endpoint.receive;

import java.util.Arrays;

/** The youngest plain receives, in the order in which they were posted. */
final class ReceiveRing {
    /** A longer array is dropped once it is empty, so that a burst leaves no memory behind. */
    private static final int KEPT_LENGTH = 1 << 14;

    private ReceiveSlot[] slots = {new ReceiveSlot()};

    // These count up, and wrap around.
    private int head;
    private int tail;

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
            slots = new ReceiveSlot[] {new ReceiveSlot()};
        }
    }

    /** Returns a new last slot, for the caller to fill. */
    ReceiveSlot append() {
        if (size() == slots.length) {
            grow();
        }
        return slots[tail++ & (slots.length - 1)];
    }

    private void grow() {
        int size = size();
        ReceiveSlot[] larger = new ReceiveSlot[2 * size];
        Arrays.setAll(larger, i -> i < size ? slots[(head + i) & (size - 1)] : new ReceiveSlot());
        slots = larger;
        head = 0;
        tail = size;
    }
}
