package org.fabric.util.queue;

/** The slots of a completion queue, oldest first. It grows as far as it must, and shrinks once a burst has been read. */
final class CompletionRing {
    private static final int FIRST_LENGTH = 16;
    private static final int KEPT_LENGTH = 1 << 15;

    private CompletionSlot[] slots = filled(new CompletionSlot[FIRST_LENGTH], 0);

    /** Stands in for a slot whose handler is still running when its turn comes again. */
    private CompletionSlot spare = new CompletionSlot();

    private int head;
    private int size;
    private boolean renewalDue;

    int size() {
        return size;
    }

    /** Returns a new last slot, for the caller to fill. */
    CompletionSlot append() {
        if (size == slots.length) {
            grow();
        }
        CompletionSlot[] array = slots;
        int index = (head + size) & (array.length - 1);
        CompletionSlot slot = array[index];
        if (slot.isBeingRead()) {
            slot = replace(index);
        }
        size++;
        return slot;
    }

    /** Removes the first slot, which stays as it is until {@link CompletionSlot#endRead}. There must be one. */
    CompletionSlot take() {
        CompletionSlot[] array = slots;
        CompletionSlot slot = array[head++ & (array.length - 1)];
        slot.beginRead();
        if (--size == 0 && renewalDue) {
            renew();
        }
        return slot;
    }

    /** Drops all slots, with whatever they still refer to, as soon as none is in the queue. */
    void renewWhenEmpty() {
        renewalDue = true;
        if (size == 0) {
            renew();
        }
    }

    private void renew() {
        slots = filled(new CompletionSlot[FIRST_LENGTH], 0);
        spare = new CompletionSlot();
        renewalDue = false;
    }

    private CompletionSlot replace(int index) {
        CompletionSlot free = spare.isBeingRead() ? new CompletionSlot() : spare;
        spare = slots[index];
        slots[index] = free;
        return free;
    }

    private void grow() {
        CompletionSlot[] larger = new CompletionSlot[2 * size];
        for (int i = 0; i < size; i++) {
            larger[i] = slots[(head + i) & (size - 1)];
        }
        slots = filled(larger, size);
        head = 0;
        renewalDue |= larger.length > KEPT_LENGTH;
    }

    private static CompletionSlot[] filled(CompletionSlot[] array, int from) {
        for (int i = from; i < array.length; i++) {
            array[i] = new CompletionSlot();
        }
        return array;
    }
}
