package org.fabric.group.collective;

import static org.fabric.group.collective.Spinner.WORD;

import java.nio.ByteBuffer;
import org.fabric.api.Buffer;
import org.fabric.api.Datatype;
import org.fabric.api.SharedMemory;
import org.fabric.group.memory.Elements;
import org.fabric.group.transport.Communicator;
import org.fabric.group.transport.Request;
import org.fabric.group.transport.Tags;
import org.fabric.group.transport.Yielder;
import org.jspecify.annotations.Nullable;

/**
 * Slots of shared memory that circle among the ranks of one host. Each rank holds one slot at a time, and may read and
 * write it. A rotation gives it to the next rank, and takes that of the rank before.
 *
 * <pre>
 *   a counter for each rank, 128 bytes apart   |   a slot for each rank
 * </pre>
 *
 * A rank writes only cache lines that it has just read, so a line crosses between cores once for each rotation. In a queue
 * that has one direction, it must cross back before it can be filled again, which takes twice the time on distant cores.
 *
 * <p>A counter is twice its rank's rotations. The next rank adds one before it sleeps, and is then woken by an empty
 * message. So it sleeps on the endpoint, where it notices a failure.
 */
final class SharedRing implements AutoCloseable {
    /** A slot stays in the second-level cache, beside the data that is copied to and from it. */
    static final int SLOT_BYTES = 128 << 10;

    /** Processors fetch lines in pairs. */
    private static final int COUNTER_BYTES = 128;

    private static final long SLEEPING = 1;

    /** Some tens of microseconds, in which the rank before can fill a slot. */
    private static final int SPINS = 2000;

    private final Communicator communicator;
    private final Team ring;
    private final Request doorbell;
    private final SharedMemory memory;
    private final ByteBuffer counters;
    private final Buffer slots;
    private final Spinner spinner;

    private long rotations;

    private SharedRing(Communicator communicator, Team ring, Request doorbell, SharedMemory memory) {
        this.communicator = communicator;
        this.ring = ring;
        this.doorbell = doorbell;
        this.memory = memory;
        counters = memory.bytes();
        slots = communicator.transport().domain().buffers().wrap(memory.bytes().position(ring.size() * COUNTER_BYTES));
        spinner = new Spinner(SPINS, communicator.transport().conditions().crowded() ? new Yielder() : null);
    }

    /** Returns a ring of all the group's ranks at every rank, or null at every rank. */
    static @Nullable SharedRing open(Communicator communicator, Team ring, Agreement agreement) {
        SharedMemory memory =
                SharedSegment.open(communicator, agreement, (long) ring.size() * (COUNTER_BYTES + SLOT_BYTES));
        return memory == null ? null : new SharedRing(communicator, ring, agreement.request(), memory);
    }

    /** Returns the start of the slot that this rank holds. */
    Elements slot(Datatype type, long count) {
        long index = Math.floorMod(ring.position() - rotations, ring.size());
        return Elements.ofBuffer(slots, index * SLOT_BYTES, count * type.size(), type);
    }

    void rotate() {
        communicator.check();
        long count = 2 * ++rotations;
        if (((long) WORD.getAndSet(counters, ring.position() * COUNTER_BYTES, count) & SLEEPING) != 0) {
            communicator.initiator().inject(ring.next(), Tags.BULK, slots, 0);
        }
        int before = ring.wrap(ring.position() - 1) * COUNTER_BYTES;
        // That rank is at most one rotation behind, so if the swap fails, it has caught up.
        if (spinner.await(counters, before, count) < count
                && WORD.compareAndSet(counters, before, count - 2, count - 2 + SLEEPING)) {
            communicator.initiator().receive(doorbell, ring.previous(), Tags.BULK, 0, slots, 0, 0);
            communicator.waiter().await(doorbell);
        }
    }

    @Override
    public void close() {
        slots.close();
        memory.close();
    }
}
