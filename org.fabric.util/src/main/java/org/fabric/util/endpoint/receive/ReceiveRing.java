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

    /** Returns the oldest. There must be one. */
    ReceiveSlot first() {
        return slots[head & (slots.length - 1)];
    }

    /** Frees the oldest, which the caller has got from {@link #first}. */
    void removeFirst(ReceiveSlot first) {
        first.clear();
        head++;
        size--;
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
