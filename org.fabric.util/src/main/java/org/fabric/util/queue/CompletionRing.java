package org.fabric.util.queue;

/** The slots of a completion queue, oldest first. It grows as far as it must, and shrinks once a burst has been read. */
final class CompletionRing {
    private static final int FIRST_LENGTH = 16;
    private static final int KEPT_LENGTH = 1 << 15;

    private CompletionSlot[] slots = filled(new CompletionSlot[FIRST_LENGTH], 0);

    /** Stands in for a slot whose handler is still running when its turn comes again. */
    private CompletionSlot spare = new CompletionSlot();

    // These count up, and wrap around.
    private int head;
    private int tail;

    private boolean renewalDue;

    int size() {
        return tail - head;
    }

    /** Returns a new last slot, for the caller to fill. */
    CompletionSlot append() {
        if (size() == slots.length) {
            grow();
        }
        int position = tail++;
        CompletionSlot slot = at(position);
        return slot.isBeingRead() ? replace(position & (slots.length - 1)) : slot;
    }

    /** Removes the first slot, which stays as it is until it has been {@linkplain CompletionSlot#passTo passed on}. There must be one. */
    CompletionSlot take() {
        CompletionSlot slot = at(head++);
        slot.beginRead();
        if (renewalDue) {
            renewWhenEmpty();
        }
        return slot;
    }

    /** Drops all slots, with whatever they still refer to, as soon as none is in the queue. */
    void renewWhenEmpty() {
        renewalDue = true;
        if (size() == 0) {
            renew();
        }
    }

    private CompletionSlot at(int position) {
        return slots[position & (slots.length - 1)];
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
        int size = size();
        CompletionSlot[] larger = new CompletionSlot[2 * size];
        for (int i = 0; i < size; i++) {
            larger[i] = at(head + i);
        }
        slots = filled(larger, size);
        head = 0;
        tail = size;
        renewalDue |= larger.length > KEPT_LENGTH;
    }

    private static CompletionSlot[] filled(CompletionSlot[] array, int from) {
        for (int i = from; i < array.length; i++) {
            array[i] = new CompletionSlot();
        }
        return array;
    }
}
