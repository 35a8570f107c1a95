package org.fabric.prov.efa.receive;

import java.util.ArrayDeque;
import java.util.Objects;
import java.util.stream.Stream;
import org.fabric.prov.efa.heap.HeapBudget;
import org.fabric.prov.efa.heap.PacketCopy;
import org.fabric.prov.efa.peer.RemoteEndpoint;
import org.fabric.prov.efa.stats.Statistic;
import org.fabric.prov.efa.stats.Statistics;
import org.fabric.prov.efa.wire.Field;
import org.fabric.prov.efa.wire.Packet;
import org.fabric.util.transfer.Pool;
import org.fabric.util.transfer.Violation;
import org.jspecify.annotations.Nullable;

/**
 * Hands one peer's requests on whole, and its messages and atomics in the order of their ids. It holds a request that
 * has overtaken an earlier one, that lacks segments, or that the application has no room for. A request that can be
 * served at once is not copied.
 */
public final class ReorderBuffer implements Backpressure.Blocked {
    private static final int MAX_AHEAD = 1 << 16;

    private final RemoteEndpoint peer;
    private final HeapBudget.Account account;
    private final Backpressure backpressure;
    private final Pool<HeldRequest> spares;
    private final Statistics statistics;
    private final Listener listener;
    private final Packet replayed = new Packet();

    /** Writes whose remote data found the completion queue full. They have no order to keep. */
    private final ArrayDeque<HeldRequest> writes = new ArrayDeque<>();

    /** Messages and atomics, by the low bits of their ids. The length is a power of two. */
    private @Nullable HeldRequest[] window = new HeldRequest[1];

    private int nextId;
    private long heldBytes;

    /** Whether the application has refused a request, so that {@link Backpressure} will call {@link #retry()}. */
    private boolean blocked;

    /** Takes the requests. */
    public interface Listener {
        /** Serves a whole request, or returns false if the application has no room for it yet. */
        boolean serve(Packet request);

        /** Is told how many packets the request that was just served came in. */
        void consumed(int packets);

        /** Is told that a request which had waited turned out to break the protocol. */
        void violated(Violation violation);
    }

    /** Makes the reorder buffers of one endpoint. */
    public static final class Factory {
        private final Pool<HeldRequest> spares = new Pool<>(HeldRequest::new);
        private final Backpressure backpressure;
        private final Statistics statistics;

        public Factory(Backpressure backpressure, Statistics statistics) {
            this.backpressure = backpressure;
            this.statistics = statistics;
        }

        public ReorderBuffer open(RemoteEndpoint peer, HeapBudget.Account account, Listener listener) {
            return new ReorderBuffer(this, peer, account, listener);
        }
    }

    private ReorderBuffer(Factory endpoint, RemoteEndpoint peer, HeapBudget.Account account, Listener listener) {
        this.peer = peer;
        this.account = account;
        this.listener = listener;
        backpressure = endpoint.backpressure;
        spares = endpoint.spares;
        statistics = endpoint.statistics;
    }

    /**
     * Takes a request packet, and serves whatever can then be served.
     *
     * @throws Violation if one of those requests breaks the protocol
     */
    public void add(Packet request) {
        if (request.type().isOrdered()) {
            addOrdered(request);
        } else if (listener.serve(request)) {
            listener.consumed(1);
        } else {
            writes.addLast(hold(request));
            block();
        }
    }

    public boolean isEmpty() {
        return heldBytes == 0;
    }

    /** Returns the id of the first message or atomic that has not been served. */
    public int nextId() {
        return nextId;
    }

    /** Serves what a failed peer had sent in full and in order, and drops the rest. */
    public void serveLast() {
        try {
            drain();
        } catch (Violation violation) {
            // The link has failed already, and nothing after a bad request can be trusted.
        }
        clear();
    }

    public void clear() {
        Stream.concat(Stream.of(window), writes.stream())
                .filter(Objects::nonNull)
                .forEach(this::drop);
        window = new HeldRequest[1];
        writes.clear();
    }

    @Override
    public int retry() {
        blocked = false;
        try {
            return drain();
        } catch (Violation violation) {
            listener.violated(violation);
            return 1;
        }
    }

    @Override
    public long blockedBytes() {
        return blocked ? heldBytes : 0;
    }

    @Override
    public boolean isCredited() {
        return peer.isExtended();
    }

    private void addOrdered(Packet request) {
        int id = request.getInt(Field.MESSAGE_ID);
        int ahead = id - nextId;
        if (ahead < 0 || ahead >= MAX_AHEAD) {
            throw new Violation("message %d where %d was next", id, nextId);
        }
        if (ahead > 0 && !blocked) {
            statistics.count(Statistic.REORDERED);
        }
        while (ahead >= window.length) {
            grow();
        }
        if (HeldRequest.isSegment(request)) {
            addSegment(request, slot(id));
        } else if (window[slot(id)] != null) {
            throw new Violation("message %d twice", id);
        } else if (ahead == 0 && listener.serve(request)) {
            nextId++;
            listener.consumed(1);
        } else {
            window[slot(id)] = hold(request);
        }
        if (!blocked) {
            drain();
        }
    }

    private void addSegment(Packet segment, int slot) {
        HeldRequest.checkSegment(segment);
        HeldRequest message = window[slot];
        if (message == null) {
            message = hold(segment);
            window[slot] = message;
        }
        message.addSegment(segment);
    }

    /** Serves held requests until one is missing, incomplete or refused, and returns how many it served. */
    private int drain() {
        int served = 0;
        for (HeldRequest next = window[slot(nextId)];
                next != null && next.isWhole() && replay(next);
                next = window[slot(nextId)]) {
            window[slot(nextId++)] = null;
            served++;
        }
        while (!writes.isEmpty() && replay(writes.getFirst())) {
            writes.removeFirst();
            served++;
        }
        return served;
    }

    private boolean replay(HeldRequest request) {
        PacketCopy copy = request.copy();
        if (!listener.serve(replayed.read(copy.bytes(), 0, copy.length()))) {
            block();
            return false;
        }
        listener.consumed(request.packets());
        drop(request);
        return true;
    }

    private void block() {
        if (!blocked) {
            blocked = true;
            backpressure.add(this);
        }
    }

    private HeldRequest hold(Packet request) {
        HeldRequest held = spares.take();
        held.hold(request, account);
        heldBytes += held.copy().capacity();
        return held;
    }

    private void drop(HeldRequest request) {
        heldBytes -= request.copy().capacity();
        request.release(account);
        spares.give(request);
    }

    private void grow() {
        @Nullable HeldRequest[] larger = new HeldRequest[2 * window.length];
        for (int ahead = 0; ahead < window.length; ahead++) {
            larger[(nextId + ahead) & (larger.length - 1)] = window[slot(nextId + ahead)];
        }
        window = larger;
    }

    private int slot(int id) {
        return id & (window.length - 1);
    }
}
