package org.fabric.util.queue;

/**
 * The slots of a completion queue, oldest first. A slot is one completion, or stands for a run of them in another ring. It grows as
 * far as it must, and shrinks once a burst has been read.
 */
final class CompletionRing {
    private static final int FIRST_LENGTH = 16;
    private static final int KEPT_LENGTH = 1 << 15;

    private CompletionSlot[] slots = filled(new CompletionSlot[FIRST_LENGTH], 0);

    /** Stands in for a slot whose handler is still running when its turn comes again. */
    private CompletionSlot spare = new CompletionSlot();

    // These count up, and wrap around.
    private int head;
    private int tail;

    // What is left of the run that is being taken. It comes before the slots.
    private QueuedCompletion[] run = CompletionSlot.NO_RUN;
    private int runHead;
    private int runTail;

    private int size;
    private boolean renewalDue;

    /** Returns the number of completions. */
    int size() {
        return size;
    }

    /** Returns a new last slot, for the caller to fill. */
    CompletionSlot append() {
        if (tail - head == slots.length) {
            grow();
        }
        size++;
        int position = tail++;
        CompletionSlot slot = at(position);
        return slot.isFree() ? slot : replace(position & (slots.length - 1));
    }

    /** See {@link ToolkitCompletionQueue#borrow}. */
    void appendRun(QueuedCompletion[] ring, int first, int count) {
        if (size == 0) {
            beginRun(ring, first, count);
            size = count;
            return;
        }
        CompletionSlot slot = append().range(first, count);
        slot.isRun = true;
        if (slot.run != ring) {
            slot.run = ring;
        }
        size += count - 1;
    }

    /** Removes the first completion, which stays as it is until it has been {@linkplain QueuedCompletion#passTo passed on}. There must be one. */
    QueuedCompletion take() {
        QueuedCompletion first = runHead != runTail ? takeFromRun() : takeFromSlot();
        first.beginRead();
        size--;
        if (renewalDue) {
            renewWhenEmpty();
        }
        return first;
    }

    /** Drops all slots, with whatever they still refer to, as soon as none is in the queue. */
    void renewWhenEmpty() {
        renewalDue = true;
        if (size() == 0) {
            renew();
        }
    }

    private QueuedCompletion takeFromSlot() {
        CompletionSlot slot = at(head++);
        if (!slot.isRun) {
            return slot;
        }
        slot.isRun = false;
        beginRun(slot.run, (int) slot.offset(), (int) slot.length());
        return takeFromRun();
    }

    private void beginRun(QueuedCompletion[] ring, int first, int count) {
        if (run != ring) {
            run = ring;
        }
        runHead = first;
        runTail = first + count;
    }

    private QueuedCompletion takeFromRun() {
        return run[runHead++ & (run.length - 1)];
    }

    private CompletionSlot at(int position) {
        return slots[position & (slots.length - 1)];
    }

    private void renew() {
        slots = filled(new CompletionSlot[FIRST_LENGTH], 0);
        spare = new CompletionSlot();
        run = CompletionSlot.NO_RUN;
        renewalDue = false;
    }

    private CompletionSlot replace(int index) {
        CompletionSlot free = spare.isFree() ? spare : new CompletionSlot();
        spare = slots[index];
        slots[index] = free;
        return free;
    }

    private void grow() {
        int used = slots.length;
        CompletionSlot[] larger = new CompletionSlot[2 * used];
        for (int i = 0; i < used; i++) {
            larger[i] = at(head + i);
        }
        slots = filled(larger, used);
        head = 0;
        tail = used;
        renewalDue |= larger.length > KEPT_LENGTH;
    }

    private static CompletionSlot[] filled(CompletionSlot[] array, int from) {
        for (int i = from; i < array.length; i++) {
            array[i] = new CompletionSlot();
        }
        return array;
    }
}
