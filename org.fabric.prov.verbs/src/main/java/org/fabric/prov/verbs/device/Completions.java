package org.fabric.prov.verbs.device;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.libc.Pages;
import org.fabric.util.progress.Driver;
import org.fabric.util.verbs.Abi;
import org.fabric.util.verbs.Abi.IbvContextOps;
import org.fabric.util.verbs.Abi.IbvWc;
import org.fabric.util.verbs.CompletionChannel;
import org.fabric.util.verbs.Functions;
import org.fabric.util.verbs.Native;
import org.fabric.util.verbs.Verbs;
import org.fabric.util.verbs.VerbsDevice;
import org.jspecify.annotations.Nullable;

/**
 * The completions of all the queue pairs of a domain. They share one channel and as few device queues as can hold an
 * entry for each of their requests, so none can overflow, and a poll costs little more for a thousand pairs than for
 * one.
 *
 * <p>A work id is the pair's slot, a bit that marks a receive, and the 32 bits of the pair's owner.
 */
final class Completions implements Driver {
    static final long RECEIVE = 1L << Integer.SIZE;

    private static final int SLOT_SHIFT = Integer.SIZE + 1;
    private static final int BATCH = 32;

    private final VerbsDevice device;
    private final CompletionChannel channel;
    private final long poll;
    private final long notify;
    private final ByteBuffer entries =
            ByteBuffer.allocateDirect(BATCH * IbvWc.SIZE).order(ByteOrder.nativeOrder());
    private final long entriesAddress = Pages.addressOf(entries);
    private final Arrival arrival = new Arrival(entries);
    private final List<Ring> rings = new ArrayList<>();
    private final List<@Nullable Seat> seats = new ArrayList<>();
    private int polled;
    private int next;
    private boolean dispatching;
    private boolean hasEmptyRing;

    /** One {@code ibv_cq}. */
    private static final class Ring {
        final long pointer;
        final int capacity;

        /** The seats of destroyed pairs, of which some drivers leave entries behind. */
        final Queue<Seat> vacated = new ArrayDeque<>();

        int reserved;
        int occupants;
        boolean armed;

        Ring(long pointer, int capacity) {
            this.pointer = pointer;
            this.capacity = capacity;
        }
    }

    /** A pair's slot, and its share of a queue. */
    static final class Seat {
        @Nullable
        QueuePair pair;

        private final Ring ring;
        private final int slot;
        private final int size;

        private Seat(Ring ring, int slot, int size) {
            this.ring = ring;
            this.slot = slot;
            this.size = size;
        }

        long queue() {
            return ring.pointer;
        }

        long idBits() {
            return (long) slot << SLOT_SHIFT;
        }
    }

    Completions(VerbsDevice device) {
        this.device = device;
        poll = device.operation(IbvContextOps.POLL_CQ);
        notify = device.operation(IbvContextOps.REQ_NOTIFY_CQ);
        channel = new CompletionChannel(device);
    }

    int descriptor() {
        return channel.descriptor();
    }

    /** Makes room for a pair that can have this many requests. */
    Seat reserve(int size) {
        Ring ring = rings.stream()
                .filter(candidate -> candidate.capacity - candidate.reserved >= size)
                .findFirst()
                .orElseGet(() -> grow(size));
        ring.reserved += size;
        ring.occupants++;
        if (!seats.contains(null)) {
            seats.add(null);
        }
        Seat seat = new Seat(ring, seats.indexOf(null), size);
        seats.set(seat.slot, seat);
        return seat;
    }

    /** Takes back the seat of a pair that does not exist any more. A queue goes with its last pair. */
    void vacate(Seat seat) {
        seat.pair = null;
        seat.ring.vacated.add(seat);
        hasEmptyRing |= --seat.ring.occupants == 0;
        destroyEmptyRings();
    }

    /** Returns the pairs that are open. */
    List<QueuePair> pairs() {
        List<QueuePair> open = new ArrayList<>();
        for (Seat seat : seats) {
            if (seat != null && seat.pair != null) {
                open.add(seat.pair);
            }
        }
        return open;
    }

    @Override
    public int progress() {
        int work = 0;
        for (int i = 0; i < rings.size(); i++) {
            work += poll(rings.get(i));
        }
        return work;
    }

    /** Dispatches all that the queues hold now. It ends even if they keep filling. */
    void drain() {
        for (Ring ring : List.copyOf(rings)) {
            int left = ring.capacity;
            while (left > 0 && poll(ring) == BATCH) {
                left -= BATCH;
            }
        }
    }

    @Override
    public long prepareToSleep() {
        for (int i = 0; i < rings.size(); i++) {
            Ring ring = rings.get(i);
            if (!ring.armed) {
                ring.armed = Functions.call(notify, ring.pointer, 0) == 0;
            }
        }
        // An entry that came before the arming raises no event.
        return progress() > 0 ? 0 : FOREVER;
    }

    /** Takes the channel's events. */
    void woken() {
        while (channel.takeEvent()) {
            for (int i = 0; i < rings.size(); i++) {
                rings.get(i).armed = false;
            }
        }
    }

    void close() {
        pairs().forEach(QueuePair::close);
        List.copyOf(rings).forEach(this::destroy);
        channel.close();
    }

    private int poll(Ring ring) {
        if (dispatching || ring.reserved == 0) {
            return 0;
        }
        dispatchBatch();
        int vacated = ring.vacated.size();
        int count = Functions.call(poll, ring.pointer, BATCH, entriesAddress);
        if (count < 0) {
            fail(ring);
            return 0;
        }
        next = 0;
        polled = count;
        dispatchBatch();
        for (int i = 0; i < vacated && count < BATCH; i++) {
            free(ring.vacated.remove());
        }
        destroyEmptyRings();
        return count;
    }

    private void free(Seat seat) {
        seat.ring.reserved -= seat.size;
        seats.set(seat.slot, null);
    }

    /** Waits for the end of a batch, whose entries may name the slots that this frees. */
    private void destroyEmptyRings() {
        if (hasEmptyRing && !dispatching && next == polled) {
            hasEmptyRing = false;
            rings.stream().filter(ring -> ring.occupants == 0).toList().forEach(this::destroy);
        }
    }

    private void destroy(Ring ring) {
        rings.remove(ring);
        while (!ring.vacated.isEmpty()) {
            free(ring.vacated.remove());
        }
        Verbs.freed(Ibv.calls().ibv_destroy_cq(ring.pointer), "a completion queue");
    }

    /** If a listener throws, the rest of the batch waits for the next poll. */
    private void dispatchBatch() {
        dispatching = true;
        try {
            while (next < polled) {
                dispatch(next++ * IbvWc.SIZE);
            }
        } finally {
            dispatching = false;
        }
    }

    private void fail(Ring ring) {
        Failure why = new Failure(
                ErrorCode.IO_ERROR, "a completion queue of " + device + " cannot be polled; see the kernel's log");
        for (Seat seat : new ArrayList<>(seats)) {
            if (seat != null && seat.pair != null && seat.ring.equals(ring)) {
                seat.pair.listener.broke(why);
            }
        }
    }

    private void dispatch(int at) {
        long id = entries.getLong(at + IbvWc.WR_ID);
        Seat seat = seats.get((int) (id >>> SLOT_SHIFT));
        QueuePair pair = seat == null ? null : seat.pair;
        if (pair == null) {
            return;
        }
        int status = entries.getInt(at + IbvWc.STATUS);
        boolean receive = (id & RECEIVE) != 0;
        if (status != Abi.IBV_WC_SUCCESS) {
            pair.failed(
                    (int) id, receive, new DeviceError(device.name(), status, entries.getInt(at + IbvWc.VENDOR_ERR)));
        } else if (receive) {
            pair.received((int) id, arrival.at(at));
        } else {
            pair.transmitted((int) id);
        }
    }

    /** Each queue is as large as all before it. Drivers round up to one less than a power of two. */
    private Ring grow(int size) {
        long wanted =
                Math.max(size, rings.stream().mapToLong(ring -> ring.capacity).sum());
        int capacity = (int)
                Math.min(2 * Long.highestOneBit(wanted) - 1, device.attributes().maxCompletions());
        if (capacity < size) {
            throw FabricException.invalid(
                    "a queue pair of %d requests exceeds the %d entries of a completion queue of %s",
                    size, capacity, device);
        }
        long pointer = Ibv.calls().ibv_create_cq(device.context(), capacity, 0, channel.pointer(), 0);
        if (pointer == 0) {
            throw device.refusal(
                    Native.errno(),
                    "a completion queue",
                    device.attributes().maxCompletionQueues(),
                    PairFactory.cures());
        }
        Ring ring = new Ring(pointer, capacity);
        rings.add(ring);
        return ring;
    }
}
