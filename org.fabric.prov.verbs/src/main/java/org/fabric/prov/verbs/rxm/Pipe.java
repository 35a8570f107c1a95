package org.fabric.prov.verbs.rxm;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import org.fabric.api.FabricException;
import org.fabric.prov.verbs.device.Connection;
import org.fabric.prov.verbs.device.DeviceError;
import org.fabric.prov.verbs.device.MemoryWindow;
import org.fabric.prov.verbs.device.QueuePair;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.verbs.Pin;
import org.fabric.util.verbs.Slab;
import org.fabric.util.verbs.WorkStatus;
import org.jspecify.annotations.Nullable;

/** The send queue of a queue pair. Its requests end in order, so they and their bytes each lie in a ring. */
final class Pipe {
    static final int RING_BYTES = 256 << 10;

    private static final int CACHE_LINE = 64;

    private final RxmLink link;
    private final QueuePair pair;
    private final Slab ring;
    private final Work[] works;
    private int oldest;
    private int pending;
    private int pendingReads;

    // Positions in the ring, which only grow while it has requests.
    private long head;
    private long tail;

    /** One request. */
    final class Work {
        /** Where its room starts in {@link #bytes()}. */
        int index;

        int length;

        /** Where its bytes belong in their transfer. */
        long position;

        private long end;
        private long address;
        private int localKey;
        private int transferId;
        private boolean reads;

        ByteBuffer bytes() {
            return ring.bytes();
        }

        /** Names registered memory in place of its room. */
        void use(long memory, int bytes, int key) {
            address = memory;
            length = bytes;
            localKey = key;
        }
    }

    /** Takes a pair that has no requests, and one chunk of {@link #RING_BYTES}. */
    Pipe(RxmLink link, QueuePair pair, Slab ring) {
        this.link = link;
        this.pair = pair;
        this.ring = ring;
        works = new Work[pair.sendRoom()];
        for (int i = 0; i < works.length; i++) {
            works[i] = new Work();
        }
    }

    QueuePair pair() {
        return pair;
    }

    boolean isIdle() {
        return pending == 0;
    }

    /** Returns the next request with room for so many bytes, or null. Nothing is used up until it is posted. */
    @Nullable
    Work reserve(int bytes) {
        int rest = RING_BYTES - (int) (tail % RING_BYTES);
        long start = bytes <= rest ? tail : tail + rest;
        long end = (start + bytes + CACHE_LINE - 1) & -CACHE_LINE;
        if (pending == works.length || end - head > RING_BYTES) {
            return null;
        }
        Work work = works[(oldest + pending) % works.length];
        work.index = (int) (start % RING_BYTES);
        work.end = end;
        work.use(ring.address(0) + work.index, bytes, ring.localKey());
        return work;
    }

    void send(Work work, int transferId) {
        try {
            post(work, transferId, true).send(0);
        } catch (FabricException e) {
            refused(e);
        }
    }

    void write(Work work, int transferId, long address, int key, boolean withImmediate, int immediate) {
        try {
            // A write that cannot overtake a read is known not to have been made if that read fails: see excuseWrites.
            if (pendingReads > 0 && link.isExtended()) {
                pair.fenced();
            }
            if (withImmediate) {
                post(work, transferId, true).write(0, address, key, immediate);
            } else {
                post(work, transferId, true).write(0, address, key);
            }
        } catch (FabricException e) {
            refused(e);
        }
    }

    void read(Work work, int transferId, long address, int key) {
        try {
            post(work, transferId, false).read(0, address, key);
        } catch (FabricException e) {
            refused(e);
        }
    }

    void bind(Work work, MemoryWindow window, Pin pin, long address, long length) {
        try {
            post(work, Transfer.NONE, true).bind(0, window, pin, address, length);
        } catch (FabricException e) {
            refused(e);
        }
    }

    void invalidate(Work work, int transferId, MemoryWindow window) {
        try {
            post(work, transferId, true).invalidate(0, window);
        } catch (FabricException e) {
            refused(e);
        }
    }

    /** Probes the peer's device. This must be the pipe of the connection itself, and idle. */
    void probe(Connection connection) {
        try {
            post(requireNonNull(reserve(0)), Transfer.NONE, true);
            connection.probe(0);
        } catch (FabricException e) {
            refused(e);
        }
    }

    /**
     * Tells the transfers whose writes cannot have been made, given that the oldest request has failed so. A device makes
     * nothing from a request that it refuses on, and a write does not start before the reads ahead of it have completed.
     * Any other write may have been made, with only its acknowledgement lost.
     */
    void excuseWrites(DeviceError error) {
        boolean barred = error.status() == WorkStatus.REMOTE_ACCESS;
        for (int i = 0; i < pending; i++) {
            Work work = works[(oldest + i) % works.length];
            Transfer transfer = link.transfers.find(work.transferId);
            if (barred && transfer != null) {
                transfer.skipped();
            }
            barred |= work.reads;
        }
    }

    /** Returns the transfer of the oldest request, if it has one that has not ended. */
    @Nullable
    Transfer oldestTransfer() {
        return pending == 0 ? null : link.transfers.find(works[oldest].transferId);
    }

    /** Explains the failure of the oldest request. */
    Failure explain(DeviceError error) {
        Transfer transfer = oldestTransfer();
        String request = transfer != null && transfer.hasOperation()
                ? "the " + transfer.operation()
                : "a request of " + works[oldest].length + " bytes";
        return error.explain(request + " for the peer " + link.source());
    }

    /** Ends the oldest request in success. */
    void transmitted() {
        Work work = works[oldest];
        Transfer transfer = oldestTransfer();
        oldest = (oldest + 1) % works.length;
        head = work.end;
        pendingReads -= work.reads ? 1 : 0;
        if (--pending == 0) {
            // The start of the ring is the part that is warm.
            head = 0;
            tail = 0;
        }
        if (transfer != null) {
            transfer.finished(work);
        } else if (work.transferId == Outbox.INJECTED) {
            link.outbox.injectArrived();
        }
        link.schedule();
    }

    private QueuePair post(Work work, int transferId, boolean outward) {
        work.transferId = transferId;
        work.reads = !outward;
        pendingReads += outward ? 0 : 1;
        tail = work.end;
        pending++;
        // The processor reads inline bytes, and so is given only the ring's.
        return outward && work.length <= pair.inlineBytes() && work.address == ring.address(0) + work.index
                ? pair.inline(work.address, work.length)
                : pair.range(work.address, work.length, work.localKey);
    }

    private void refused(FabricException refusal) {
        link.cut(Failure.of(refusal));
    }
}
