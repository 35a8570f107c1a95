package org.fabric.prov.efa.send;

/**
 * One peer's part of the send queue's slots. A peer may take half of the usual slots that the others leave, and one
 * slot in any case.
 *
 * <p>The segments of a medium message need their slots all at once. A peer for which that is more than its part gets
 * them only after its device has answered a probe. So when the queue is crowded, each further silent peer holds a
 * single slot, and thousands of them cannot shut the others out.
 */
final class SlotQuota {
    /** The most work requests that one peer may have, with a slot or without. */
    static final int MAX_REQUESTS = 128;

    /** The same limit while too many packets wait on the heap. It is enough for any one request. */
    static final int MIN_REQUESTS = 8;

    private final SendSlots slots;
    private final SendScheduler.Entry schedule;
    private int seated;

    /** How many slots the peer had when its device was found silent. It is 0 again once that device answers. */
    private int stalled;

    private Burst burst = Burst.NONE;

    /** Where the peer stands in asking for several slots beyond its part. */
    private enum Burst {
        NONE,
        WANTED,
        GRANTED
    }

    SlotQuota(SendSlots slots, SendScheduler.Entry schedule) {
        this.slots = slots;
        this.schedule = schedule;
    }

    /** Returns whether the peer may take so many more slots now. */
    boolean allows(int count) {
        int spare = slots.spare() + (stalled == 0 ? slots.compensation() : 0);
        boolean fair = seated + count <= (spare + seated) / 2;
        if (!fair && seated > 0) {
            return false;
        }
        if (!fair && count > 1 && burst != Burst.GRANTED) {
            burst = Burst.WANTED;
            return false;
        }
        if (!slots.reserve(count)) {
            return false;
        }
        burst = count > 1 ? Burst.NONE : burst;
        return true;
    }

    /** Returns whether the peer was refused several slots only because its device has not answered since. */
    boolean awaitsSignOfLife() {
        return burst == Burst.WANTED && seated == 0;
    }

    /** Returns whether the send queue has a free slot, whatever this peer's part is. */
    boolean hasAnySlot() {
        return slots.reserve(1);
    }

    /** Returns whether other peers have every slot. */
    boolean isShutOut() {
        return seated == 0 && slots.isFull();
    }

    /** A stalled peer is resumed only when its own device answers, so that hundreds of them cost the others no time. */
    void awaitRoom() {
        if (stalled == 0) {
            schedule.awaitRoom();
        }
    }

    /** Notes that the peer's device is silent, so that other peers get further slots in place of those that it holds. */
    void stall() {
        slots.addStalled(seated - stalled);
        stalled = seated;
    }

    void seat(WorkRequest request) {
        seated++;
        slots.seat(request);
    }

    void vacate(WorkRequest request) {
        seated--;
        slots.vacate(request);
        burst = burst == Burst.WANTED ? Burst.GRANTED : burst;
        if (stalled > 0) {
            slots.addStalled(-stalled);
            stalled = 0;
            schedule.awaitRoom();
        }
    }
}
