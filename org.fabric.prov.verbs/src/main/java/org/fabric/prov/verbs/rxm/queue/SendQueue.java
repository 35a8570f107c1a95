package org.fabric.prov.verbs.rxm.queue;

import static java.util.Objects.requireNonNull;

import java.util.Arrays;
import org.fabric.api.FabricException;
import org.fabric.prov.verbs.connect.Connection;
import org.fabric.prov.verbs.device.DeviceError;
import org.fabric.prov.verbs.device.MemoryWindow;
import org.fabric.prov.verbs.device.QueuePair;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.verbs.Pin;
import org.fabric.util.verbs.Slab;
import org.fabric.util.verbs.WorkStatus;
import org.jspecify.annotations.Nullable;

/**
 * The send queue of a queue pair. Its requests complete in order, so they lie in a ring, and so do the registered bytes
 * that they send or read into. To post, {@link #reserve} a request, fill it, and pass it to one of the posting methods.
 * Those throw nothing: if the device refuses a request, they cut the link.
 */
public final class SendQueue {
    static final int RING_BYTES = 256 << 10;

    private static final int CACHE_LINE = 64;

    private final LinkHandle link;
    private final QueuePair pair;
    private final Slab ring;
    private final WorkListener listener;
    private final boolean fencesWrites;
    private final WorkRequest[] requests;
    private int oldest;
    private int pending;
    private int pendingReads;
    // The bytes in use lie between these two positions, which only grow until the queue is empty.
    private long head;
    private long tail;
    private boolean failed;

    /**
     * Takes a pair that has no requests.
     *
     * @param ring one chunk of {@link #RING_BYTES}
     * @param fencesWrites whether a write waits for the reads ahead of it, which {@link #reportSkipped} relies on
     */
    SendQueue(LinkHandle link, QueuePair pair, Slab ring, WorkListener listener, boolean fencesWrites) {
        this.link = link;
        this.pair = pair;
        this.ring = ring;
        this.listener = listener;
        this.fencesWrites = fencesWrites;
        requests = new WorkRequest[pair.sendRoom()];
        Arrays.setAll(requests, index -> new WorkRequest(ring.bytes()));
    }

    /** Returns the next request, with room for so many bytes, or null if the queue is full. Only posting uses it up. */
    public @Nullable WorkRequest reserve(int bytes) {
        int rest = RING_BYTES - (int) (tail % RING_BYTES);
        long start = bytes <= rest ? tail : tail + rest;
        long end = (start + bytes + CACHE_LINE - 1) & -CACHE_LINE;
        if (pending == requests.length || end - head > RING_BYTES) {
            return null;
        }
        WorkRequest work = requests[(oldest + pending) % requests.length];
        work.index = (int) (start % RING_BYTES);
        work.end = end;
        work.use(ring.address(0) + work.index, bytes, ring.localKey());
        return work;
    }

    public void write(WorkRequest work, int owner, long address, int key, boolean withImmediate, int immediate) {
        try {
            if (fencesWrites && pendingReads > 0) {
                pair.fenced();
            }
            if (withImmediate) {
                enqueue(work, owner, false).write(0, address, key, immediate);
            } else {
                enqueue(work, owner, false).write(0, address, key);
            }
        } catch (FabricException e) {
            link.cut(Failure.of(e));
        }
    }

    public void read(WorkRequest work, int owner, long address, int key) {
        try {
            enqueue(work, owner, true).read(0, address, key);
        } catch (FabricException e) {
            link.cut(Failure.of(e));
        }
    }

    /** See {@link QueuePair#takeWindow()}. */
    public @Nullable MemoryWindow takeWindow() {
        return pair.takeWindow();
    }

    public void bind(WorkRequest work, MemoryWindow window, Pin pin, long address, long length) {
        try {
            enqueue(work, WorkRequest.NO_OWNER, false).bind(0, window, pin, address, length);
        } catch (FabricException e) {
            link.cut(Failure.of(e));
        }
    }

    public void invalidate(WorkRequest work, int owner, MemoryWindow window) {
        try {
            enqueue(work, owner, false).invalidate(0, window);
        } catch (FabricException e) {
            link.cut(Failure.of(e));
        }
    }

    void send(WorkRequest work, int owner) {
        try {
            enqueue(work, owner, false).send(0);
        } catch (FabricException e) {
            link.cut(Failure.of(e));
        }
    }

    /** Probes the peer's device. This must be the queue of that connection's own pair, and idle. */
    void probe(Connection connection) {
        try {
            enqueue(requireNonNull(reserve(0)), WorkRequest.NO_OWNER, false);
            connection.probe(0);
        } catch (FabricException e) {
            link.cut(Failure.of(e));
        }
    }

    boolean isIdle() {
        return pending == 0;
    }

    /** Ends the oldest request in success. */
    void completeOldest() {
        WorkRequest work = requests[oldest];
        oldest = (oldest + 1) % requests.length;
        head = work.end;
        pendingReads -= work.isRead ? 1 : 0;
        if (--pending == 0) {
            // The start of the ring is the part that is most likely to be in the cache.
            head = 0;
            tail = 0;
        }
        listener.completed(work);
        link.schedule();
    }

    /** Explains the failure of the oldest request. */
    Failure explain(DeviceError error) {
        return error.explain(listener.describe(requests[oldest]) + " for the peer " + link.source());
    }

    /** Tells the owner of the oldest request that the peer's device has refused it. */
    void reportRefused(Failure why) {
        listener.refused(requests[oldest], why);
    }

    /**
     * Reports the requests that cannot have been carried out, given that the oldest has failed with this error. A device
     * carries out neither a request that it refuses nor any behind it. A fenced write does not start before the reads ahead
     * of it have completed. Any other write may have been made, with only its acknowledgement lost.
     *
     * <p>Only the first failure counts, because the later ones are just the flushes of the other requests.
     */
    void reportSkipped(DeviceError error) {
        if (failed) {
            return;
        }
        failed = true;
        boolean skipped = error.status() == WorkStatus.REMOTE_ACCESS;
        for (int i = 0; i < pending; i++) {
            WorkRequest work = requests[(oldest + i) % requests.length];
            if (skipped) {
                listener.skipped(work);
            }
            skipped |= work.isRead;
        }
    }

    /** Takes a reserved request into the ring, and gives its memory to the pair's next request. */
    private QueuePair enqueue(WorkRequest work, int owner, boolean isRead) {
        work.owner = owner;
        work.isRead = isRead;
        pendingReads += isRead ? 1 : 0;
        tail = work.end;
        pending++;
        // The processor copies inline bytes, and would crash on an application's memory that has vanished.
        boolean inRing = work.address == ring.address(0) + work.index;
        return !isRead && inRing && work.length <= pair.inlineBytes()
                ? pair.inline(work.address, work.length)
                : pair.range(work.address, work.length, work.localKey);
    }
}
