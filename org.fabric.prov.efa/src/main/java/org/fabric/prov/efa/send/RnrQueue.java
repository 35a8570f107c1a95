package org.fabric.prov.efa.send;

import static java.util.Objects.requireNonNull;

import java.util.ArrayDeque;
import org.fabric.prov.efa.heap.HeapBudget;
import org.fabric.util.memory.Bytes;

/**
 * The packets that one peer had no receive buffer for, which the device reports as RNR (receiver not ready). They are
 * sent again after a pause that doubles each time. Meanwhile they wait on the heap, so that a peer which never polls
 * holds no slot of the send queue.
 */
final class RnrQueue {
    private static final long FIRST_BACKOFF_NANOS = 100_000;
    private static final long MAX_BACKOFF_NANOS = 100_000_000;

    private final HeapBudget heap;
    private final SendScheduler.Timer backoff;
    private final ArrayDeque<WorkRequest> packets = new ArrayDeque<>();
    private long backoffNanos = FIRST_BACKOFF_NANOS;

    RnrQueue(HeapBudget heap, SendScheduler.Timer backoff) {
        this.heap = heap;
        this.backoff = backoff;
    }

    boolean isEmpty() {
        return packets.isEmpty();
    }

    /** Returns whether there are packets whose pause is over. */
    boolean isDue() {
        return !packets.isEmpty() && !backoff.isRunning();
    }

    /** Copies a packet out of its slot, which the caller then vacates, and starts a pause unless one is running. */
    void add(WorkRequest packet) {
        if (!backoff.isRunning()) {
            backoff.start(backoffNanos);
            backoffNanos = Math.min(2 * backoffNanos, MAX_BACKOFF_NANOS);
        }
        packet.parked = heap.park(packet.length);
        Bytes.copy(packet.bytes, packet.index, packet.parked.bytes(), 0, packet.length);
        packets.addLast(packet);
    }

    /** Removes the oldest packet, and copies it into a new slot. */
    WorkRequest reseatFirst(SlotQuota quota) {
        WorkRequest packet = packets.getFirst();
        quota.seat(packet);
        Bytes.copy(requireNonNull(packet.parked).bytes(), 0, packet.bytes, packet.index, packet.length);
        return removeFirst();
    }

    /** Removes the oldest packet, and drops its copy. */
    WorkRequest removeFirst() {
        WorkRequest packet = packets.removeFirst();
        heap.unpark(requireNonNull(packet.parked));
        packet.parked = null;
        return packet;
    }

    /** Notes that the peer has taken a packet, so that the next pause is short again. */
    void resetBackoff() {
        backoffNanos = FIRST_BACKOFF_NANOS;
    }
}
