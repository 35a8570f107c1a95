package org.fabric.prov.efa.rdm;

import java.util.ArrayDeque;
import java.util.Objects;
import java.util.stream.Stream;
import org.fabric.prov.efa.wire.Field;
import org.fabric.prov.efa.wire.Packet;
import org.fabric.util.memory.Bytes;
import org.fabric.util.transfer.Violation;
import org.jspecify.annotations.Nullable;

/**
 * The requests of one peer that cannot be dealt with yet: those that overtook an earlier one, the segments of medium
 * messages, and those that the application has no room for.
 */
final class Backlog {
    /** By default, libfabric sends 64 KiB as a medium message and 300 KiB as a runt. */
    private static final int MAX_SEGMENTED_BYTES = 16 << 20;

    /** Bounds the work of checking a message's segments against each other. */
    private static final int MAX_SEGMENTS = 2048;

    private static final int MAX_AHEAD = 1 << 16;

    private final RdmTransport transport;
    private final Link link;
    private final Packet replayed = new Packet();

    /** Writes whose remote data found the completion queue full. They have no order to keep. */
    private final ArrayDeque<Parcel> writes = new ArrayDeque<>();

    /** Messages and atomics, by the low bits of their ids. */
    private @Nullable Parcel[] ring = new Parcel[1];

    private int nextId;
    private long bytes;
    private boolean blocked;

    Backlog(RdmTransport transport, Link link) {
        this.transport = transport;
        this.link = link;
    }

    void add(Packet request) {
        if (request.type().isOrdered()) {
            addOrdered(request);
        } else if (serve(request)) {
            link.credits.consumed(1);
        } else {
            writes.addLast(keep(request, request.payloadLength()));
            block();
        }
    }

    /** Offers the application what it refused before, and returns how much it took. */
    int retry() {
        blocked = false;
        try {
            return drain();
        } catch (Violation violation) {
            link.violated(violation);
            transport.scheduler.soon(link);
            return 1;
        }
    }

    boolean isEmpty() {
        return bytes == 0;
    }

    /** Returns the bytes that wait for the application, and not for a packet. */
    long blockedBytes() {
        return blocked ? bytes : 0;
    }

    /** Returns whether credits hold its sender back. */
    boolean isCredited() {
        return link.isExtended();
    }

    /** Returns the id of the first message or atomic that has not been dealt with. */
    int nextId() {
        return nextId;
    }

    /** Delivers what a failed peer had sent in full and in order, whatever the limits. */
    void deliverLast() {
        try {
            drain();
        } catch (Violation violation) {
            // The link has failed already, and nothing after a bad request can be trusted.
        }
    }

    void clear() {
        Stream.concat(Stream.of(ring), writes.stream()).filter(Objects::nonNull).forEach(this::drop);
        ring = new Parcel[1];
        writes.clear();
    }

    private void addOrdered(Packet request) {
        int id = request.getInt(Field.MESSAGE_ID);
        int ahead = id - nextId;
        if (ahead < 0 || ahead >= MAX_AHEAD) {
            throw new Violation("message %d where %d was next", id, nextId);
        }
        if (ahead > 0 && !blocked) {
            transport.count(Statistic.REORDERED);
        }
        while (ahead >= ring.length) {
            grow();
        }
        if (request.type().has(Field.OFFSET)) {
            addSegment(request, slot(id));
        } else if (ring[slot(id)] != null) {
            throw new Violation("message %d twice", id);
        } else if (ahead == 0 && serve(request)) {
            nextId++;
            link.credits.consumed(1);
        } else {
            ring[slot(id)] = keep(request, request.payloadLength());
        }
        if (!blocked) {
            drain();
        }
        if (!isEmpty()) {
            link.liveness.watch();
        }
    }

    private void addSegment(Packet segment, int slot) {
        long length = segment.segmentedLength();
        int count = segment.payloadLength();
        if (length > MAX_SEGMENTED_BYTES || count == 0 || count > length - segment.get(Field.OFFSET)) {
            throw new Violation(
                    "%d bytes at offset %d of a medium message of %d, which may have up to %d",
                    count, segment.get(Field.OFFSET), length, MAX_SEGMENTED_BYTES);
        }
        Parcel message = ring[slot];
        if (message == null) {
            message = keep(segment, (int) length);
            message.expectSegments(segment.payloadIndex() - segment.index());
            ring[slot] = message;
        }
        if (message.packets == MAX_SEGMENTS) {
            throw new Violation("a medium message in more than %d segments", MAX_SEGMENTS);
        }
        message.addSegment(segment);
    }

    private int drain() {
        int served = 0;
        for (Parcel next = ring[slot(nextId)];
                next != null && next.isWhole() && replay(next);
                next = ring[slot(nextId)]) {
            ring[slot(nextId++)] = null;
            served++;
        }
        while (!writes.isEmpty() && replay(writes.getFirst())) {
            writes.removeFirst();
            served++;
        }
        return served;
    }

    private boolean replay(Parcel parcel) {
        if (!serve(replayed.read(parcel.bytes, 0, parcel.length))) {
            block();
            return false;
        }
        link.credits.consumed(parcel.packets);
        drop(parcel);
        return true;
    }

    private boolean serve(Packet request) {
        return request.type().isMessage()
                ? transport.recipient.take(link, request)
                : transport.responder.serve(link, request);
    }

    private void block() {
        if (!blocked) {
            blocked = true;
            transport.scheduler.blocked(this);
        }
    }

    /** Copies a packet to a parcel with room for a payload of the given length. */
    private Parcel keep(Packet request, int payloadLength) {
        transport.budget.makeRoom(link, payloadLength);
        int headerSize = request.payloadIndex() - request.index();
        boolean segment = request.type().has(Field.OFFSET);
        Parcel parcel = transport.parcels.take(headerSize + payloadLength);
        Bytes.copy(request.bytes(), request.index(), parcel.bytes, 0, segment ? headerSize : parcel.length);
        bytes += parcel.bytes.capacity();
        transport.budget.hold(link, parcel.bytes.capacity());
        return parcel;
    }

    private void drop(Parcel parcel) {
        bytes -= parcel.bytes.capacity();
        transport.budget.hold(link, -parcel.bytes.capacity());
        transport.parcels.give(parcel);
    }

    private void grow() {
        @Nullable Parcel[] larger = new Parcel[2 * ring.length];
        for (int ahead = 0; ahead < ring.length; ahead++) {
            larger[(nextId + ahead) & (larger.length - 1)] = ring[slot(nextId + ahead)];
        }
        ring = larger;
    }

    private int slot(int id) {
        return id & (ring.length - 1);
    }
}
