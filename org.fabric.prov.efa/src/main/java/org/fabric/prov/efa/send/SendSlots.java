package org.fabric.prov.efa.send;

import static java.util.Objects.requireNonNull;

import org.fabric.api.FabricException;
import org.fabric.prov.efa.device.Adapter;
import org.fabric.util.verbs.Slab;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * The places in the send queue, each with a packet buffer. A packet for a silent device keeps its slot until the local
 * device gives it up, which nothing can hasten. So the queue is much deeper than traffic needs. The usual slots always
 * have buffers, and the further slots get theirs only while the usual ones are taken.
 */
public final class SendSlots {
    private static final long TRIM_NANOS = 1_000_000_000;

    private final Adapter adapter;

    /** How many slots traffic needs, which is also the size of each slab. */
    private final int usual;

    private final @Nullable Slab[] slabs;
    private final @Nullable WorkRequest[] requests;
    private int allocated;
    private int used;

    /** How many slots are held for devices that have not answered for a while. */
    private int stalled;

    private int recentPeak;
    private boolean growthRefused;
    private long trimmedAtNanos;

    /**
     * Allocates the buffers of the usual slots.
     *
     * @param depth the slots that the queue pair has in all
     */
    public SendSlots(Adapter adapter, int usual, int depth, long nanoTime) {
        trimmedAtNanos = nanoTime;
        this.adapter = adapter;
        this.usual = usual;
        slabs = new Slab[depth / usual];
        requests = new WorkRequest[slabs.length * usual];
        grow();
    }

    boolean isFull() {
        return used == allocated && !canGrow();
    }

    /** Returns how many of the usual slots are free, which is negative while more are in use. */
    int spare() {
        return usual - used;
    }

    /**
     * Returns how many further slots make up for the stalled ones.
     * Half of the further slots are kept for peers that have none.
     */
    int compensation() {
        return Math.min(stalled, (requests.length - usual) / 2);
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

    /** Gives a work request a slot that was reserved. */
    void seat(WorkRequest request) {
        int number = 0;
        Slab slab = slabs[0];
        while (slab == null || slab.available() == 0) {
            slab = slabs[++number];
        }
        request.chunk = slab.take();
        request.slot = number * usual + request.chunk;
        request.index = slab.index(request.chunk);
        request.bytes = slab.bytes();
        requests[request.slot] = request;
        recentPeak = Math.max(recentPeak, ++used);
    }

    void vacate(WorkRequest request) {
        slabOf(request).give(request.chunk);
        requests[request.slot] = null;
        request.slot = WorkRequest.NO_SLOT;
        used--;
    }

    WorkRequest get(long slot) {
        return requireNonNull(requests[(int) slot]);
    }

    Slab slabOf(WorkRequest request) {
        return requireNonNull(slabs[request.slot / usual]);
    }

    /** Frees the further buffers that have not been needed for a while. */
    public void trim(long nanoTime) {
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

    public void close() {
        for (Slab slab : slabs) {
            if (slab != null) {
                slab.close();
            }
        }
    }

    private boolean canGrow() {
        return allocated < requests.length && !growthRefused;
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
