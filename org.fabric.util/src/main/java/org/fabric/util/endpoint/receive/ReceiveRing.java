package org.fabric.util.endpoint.receive;

import java.util.Arrays;

/** The youngest plain receives, in the order in which they were posted. */
final class ReceiveRing {
    /** It bounds the work of moving them all to a table, which a cancel does. */
    private static final int MAX_LENGTH = 1024;

    private ReceiveSlot[] slots = {new ReceiveSlot()};
    private int head;
    private int size;

    boolean isEmpty() {
        return size == 0;
    }

    boolean isFull() {
        return size == MAX_LENGTH;
    }

    int size() {
        return size;
    }

    /** Returns the receive at a position, counted from the oldest. */
    ReceiveSlot get(int position) {
        return slots[(head + position) & (slots.length - 1)];
    }

    /** Frees the oldest slots, which the caller has cleared. */
    void removeFirst(int count) {
        head += count;
        size -= count;
    }

    /** Returns a new last slot, for the caller to fill. The ring must not be full. */
    ReceiveSlot append() {
        if (size == slots.length) {
            grow();
        }
        return slots[(head + size++) & (slots.length - 1)];
    }

    private void grow() {
        ReceiveSlot[] larger = new ReceiveSlot[2 * size];
        Arrays.setAll(larger, i -> i < size ? slots[(head + i) & (size - 1)] : new ReceiveSlot());
        slots = larger;
        head = 0;
    }
}
