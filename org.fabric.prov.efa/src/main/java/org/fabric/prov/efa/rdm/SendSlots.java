package org.fabric.prov.efa.rdm;

import static java.util.Objects.requireNonNull;

import org.fabric.api.FabricException;
import org.fabric.prov.efa.device.Adapter;
import org.fabric.util.verbs.Slab;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * The places in the send queue, each with a packet buffer. A packet for a silent device keeps its slot until the local
 * device gives it up, which nothing can hasten. So the queue is much deeper than traffic needs, and gets buffers for
 * its further slots only while the usual ones are taken.
 */
final class SendSlots {
    private static final long TRIM_NANOS = 1_000_000_000;

    private final Adapter adapter;

    /** The slots that traffic needs, and so those of one slab. */
    private final int usual;

    private final @Nullable Slab[] slabs;
    private final @Nullable Work[] works;
    private int allocated;
    private int used;

    /** How many are held for devices that have not answered for a while. */
    private int stalled;

    private int recentPeak;
    private boolean growthRefused;
    private long trimmedAtNanos = System.nanoTime();

    SendSlots(Adapter adapter, int usual, int depth) {
        this.adapter = adapter;
        this.usual = usual;
        slabs = new Slab[depth / usual];
        works = new Work[slabs.length * usual];
        grow();
    }

    boolean isFull() {
        return used == allocated && !canGrow();
    }

    /** Returns how many of the usual slots are free, which is negative while more are in use. */
    int spare() {
        return usual - used;
    }

    /** Returns how many further slots make up for the stalled ones. Half are kept for peers that have none. */
    int compensation() {
        return Math.min(stalled, (works.length - usual) / 2);
    }

    void addStalled(int count) {
        stalled += count;
    }

    /** Returns whether so many slots can be taken now. */
    boolean reserve(int count) {
        if (used + count > allocated && canGrow()) {
            try {
                grow();
            } catch (FabricException e) {
                growthRefused = true;
                LoggerFactory.getLogger(SendSlots.class)
                        .debug("sends wait, as their queue cannot grow: {}", e.getMessage());
            }
        }
        return used + count <= allocated;
    }

    /** Gives a work a slot that was reserved. */
    void seat(Work work) {
        int number = 0;
        Slab slab = slabs[0];
        while (slab == null || slab.available() == 0) {
            slab = slabs[++number];
        }
        work.chunk = slab.take();
        work.slot = number * usual + work.chunk;
        work.index = slab.index(work.chunk);
        work.bytes = slab.bytes();
        works[work.slot] = work;
        recentPeak = Math.max(recentPeak, ++used);
    }

    void vacate(Work work) {
        slabOf(work).give(work.chunk);
        works[work.slot] = null;
        work.slot = Work.NO_SLOT;
        used--;
    }

    Work get(long slot) {
        return requireNonNull(works[(int) slot]);
    }

    Slab slabOf(Work work) {
        return requireNonNull(slabs[work.slot / usual]);
    }

    /** Frees the further buffers that have not been needed for a while. */
    void trim(long nanoTime) {
        if (nanoTime - trimmedAtNanos < TRIM_NANOS) {
            return;
        }
        for (int number = slabs.length - 1; number > 0 && allocated - usual >= recentPeak; number--) {
            Slab slab = slabs[number];
            if (slab != null && slab.available() == usual) {
                slab.close();
                slabs[number] = null;
                allocated -= usual;
            }
        }
        trimmedAtNanos = nanoTime;
        recentPeak = used;
        growthRefused = false;
    }

    void close() {
        for (Slab slab : slabs) {
            if (slab != null) {
                slab.close();
            }
        }
    }

    private boolean canGrow() {
        return allocated < works.length && !growthRefused;
    }

    private void grow() {
        int number = 0;
        while (slabs[number] != null) {
            number++;
        }
        slabs[number] = adapter.openPool(usual, adapter.info().packetBytes());
        allocated += usual;
    }
}
