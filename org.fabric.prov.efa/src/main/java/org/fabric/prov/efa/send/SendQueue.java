package org.fabric.prov.efa.send;

import static java.util.Objects.requireNonNull;

import org.fabric.prov.efa.device.Destination;
import org.fabric.prov.efa.device.DeviceError;
import org.fabric.prov.efa.device.EfaQueuePair;
import org.fabric.prov.efa.stats.Statistic;
import org.fabric.prov.efa.stats.Statistics;
import org.fabric.prov.efa.wire.Packet;
import org.fabric.prov.efa.wire.PacketType;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.transfer.Pool;
import org.fabric.util.transfer.Ranges;
import org.fabric.util.verbs.Pin;
import org.fabric.util.verbs.Slab;
import org.jspecify.annotations.Nullable;

/** The send queue of one endpoint's queue pair. It posts work requests, and tells their owners how they ended. */
public final class SendQueue {
    private final EfaQueuePair queuePair;
    private final SendSlots slots;
    private final Statistics statistics;
    private final Pool<WorkRequest> spares = new Pool<>(WorkRequest::new);
    private final Packet header = new Packet();
    private long posted;
    private @Nullable Failure failure;

    public SendQueue(EfaQueuePair queuePair, SendSlots slots, Statistics statistics) {
        this.queuePair = queuePair;
        this.slots = slots;
        this.statistics = statistics;
        for (int i = 0; i < SlotQuota.MAX_REQUESTS; i++) {
            spares.give(new WorkRequest());
        }
    }

    /** Returns how many work requests it has posted so far. */
    public long posted() {
        return posted;
    }

    /** Passes on the device's verdict on the work request in a slot. */
    public void finished(long slot, @Nullable DeviceError error) {
        WorkRequest request = slots.get(slot);
        requireNonNull(request.owner).finished(request, error);
    }

    /** Notes that the queue pair has closed, so that the device touches no memory and returns no work request. */
    public void stop(Failure why) {
        failure = why;
    }

    /** Returns why the queue pair has closed, or null while it is open. */
    public @Nullable Failure failure() {
        return failure;
    }

    /** Starts the headers of a packet. There is one such object for all peers. */
    Packet header(PacketType type, boolean receiverKnowsSender) {
        return header.reset(type).from(queuePair.address(), receiverKnowsSender);
    }

    /** Returns a work request that has no slot yet. */
    WorkRequest take(WorkRequest.Kind kind, WorkRequest.Owner owner) {
        return spares.take().reset(kind, owner);
    }

    void give(WorkRequest request) {
        request.owner = null;
        spares.give(request);
    }

    void send(WorkRequest request, Destination to) {
        posted++;
        statistics.count(Statistic.PACKETS_SENT);
        queuePair.send(request.slot, to, slots.slabOf(request), request.chunk, request.length);
    }

    /** Starts an RDMA at an address under a pin or, if there is no pin, in the work request's own packet buffer. */
    void rdma(WorkRequest request, Destination peer, boolean write, @Nullable Pin pin, long address, Ranges remote) {
        posted++;
        statistics.count(Statistic.RDMA_REQUESTS);
        Slab own = slots.slabOf(request);
        long local = pin == null ? own.address(request.chunk) : address;
        int localKey = pin == null ? own.localKey() : pin.localKey();
        long remoteAddress = remote.addressAt(request.position);
        int remoteKey = (int) remote.key(remote.rangeAt(request.position));
        if (write) {
            queuePair.write(request.slot, peer, local, request.length, localKey, remoteAddress, remoteKey);
        } else {
            queuePair.read(request.slot, peer, local, request.length, localKey, remoteAddress, remoteKey);
        }
    }
}
