package org.fabric.util.endpoint.receive;

import java.nio.ByteBuffer;
import java.util.List;
import org.fabric.util.endpoint.Envelope;
import org.fabric.util.endpoint.MessageBatch;
import org.fabric.util.endpoint.operation.OperationIndex;
import org.fabric.util.endpoint.operation.PendingOperation;
import org.fabric.util.endpoint.source.SourceState;
import org.fabric.util.match.ReceiveTable;
import org.jspecify.annotations.Nullable;

/**
 * The receives that wait for a message, in two places:
 *
 * <pre>
 *   older ◀──────────────────────────────────────────────▶ younger
 *   [ tagged table | untagged table ]   ◀── spill ──   [ ring ]   ◀── post
 * </pre>
 *
 * A plain receive starts in the ring, and a message that arrives in order takes the ring's first: no hashing, and no
 * operation. A receive spills into its table when a message passes it over, when anything must find it by another key,
 * or when one that is not plain is posted behind it. Each spills at most once, so matching takes constant time.
 *
 * <p>Where every receive spills, the ring is only a detour, and is bypassed for a while.
 */
final class PostedReceives implements OperationIndex.Deferred {
    private static final int SPILLS_BEFORE_BYPASS = 2048;
    private static final int BYPASSED_POSTS = 16 * SPILLS_BEFORE_BYPASS;

    private final ReceiveRing ring = new ReceiveRing();
    private final ReceiveTable<Receive> untagged = new ReceiveTable<>();
    private final ReceiveTable<Receive> tagged = new ReceiveTable<>();
    private final PendingReceives pending;
    private final OperationIndex index;

    /** Whether the index knows that the ring may hold receives. */
    private boolean deferred;

    /** The receives that have gone to a table since one was last completed in the ring. */
    private int spills;

    PostedReceives(PendingReceives pending, OperationIndex index) {
        this.pending = pending;
        this.index = index;
    }

    boolean bypassesRing() {
        return spills >= SPILLS_BEFORE_BYPASS;
    }

    /** Returns a slot behind all others, for the caller to fill. */
    ReceiveSlot append() {
        if (!deferred || ring.isFull()) {
            prepareRing();
        }
        return ring.append();
    }

    /** Posts an operation behind all others. */
    void add(Receive receive) {
        spillAll();
        postInTable(receive);
    }

    /** Completes the ring's first receive, if that is the one for a message and has room for it. */
    boolean deliverInOrder(SourceState source, Envelope message, ByteBuffer bytes, int at) {
        if (ring.isEmpty()) {
            return false;
        }
        ReceiveSlot slot = ring.get(0);
        if (!slot.accepts(source, message.isTagged(), message.tag())
                || message.length() > slot.length
                || findInTable(source, message.isTagged(), message.tag()) != null
                || !slot.fill(bytes, at, (int) message.length())) {
            return false;
        }
        pending.report(slot, source, message.tag(), message.hasData(), message.data(), message.length());
        slot.clear();
        ring.removeFirst(1);
        spills = 0;
        pending.slotsCompleted(1, message.length());
        return true;
    }

    /** Does the same for one message of a batch after another, and returns how many it has completed. */
    int deliverInOrder(SourceState source, MessageBatch batch, int count, ByteBuffer bytes) {
        boolean anyOlder = !tagged.isEmpty() || !untagged.isEmpty();
        int limit = Math.min(count, ring.size());
        int done = 0;
        long total = 0;
        for (; done < limit; done++) {
            ReceiveSlot slot = ring.get(done);
            long tag = batch.tag(done);
            int length = batch.length(done);
            if (!slot.accepts(source, batch.isTagged(done), tag)
                    || length > slot.length
                    || (anyOlder && findInTable(source, slot.tagged, tag) != null)
                    || !slot.fill(bytes, batch.index(done), length)) {
                break;
            }
            pending.report(slot, source, tag, false, 0, length);
            slot.clear();
            total += length;
        }
        ring.removeFirst(done);
        spills = done > 0 ? 0 : spills;
        pending.slotsCompleted(done, total);
        return done;
    }

    /** Returns whether any receive accepts a message. */
    boolean accept(SourceState source, boolean isTagged, long tag) {
        return findInTable(source, isTagged, tag) != null || passOver(source, isTagged, tag);
    }

    /** Returns the oldest receive for a message if that is in a table, and leaves it there. */
    @Nullable
    Receive findInTable(SourceState source, boolean isTagged, long tag) {
        ReceiveTable<Receive> table = table(isTagged);
        return table.isEmpty() ? null : table.find(source, tag);
    }

    /** Takes the oldest receive for a message that has found none in a table. */
    @Nullable
    Receive takeFromRing(SourceState source, boolean isTagged, long tag) {
        return passOver(source, isTagged, tag) ? takeFirst() : null;
    }

    /** Returns the oldest receive with this context. */
    @Nullable
    Receive withContext(Object context) {
        spillAll();
        return (Receive) index.first(context, pending.scope(), PostedReceives::isPosted);
    }

    /** Returns the receives that name a source, oldest first. */
    List<Receive> naming(SourceState source) {
        spillAll();
        return index.dependents(source).stream()
                .filter(PostedReceives::isPosted)
                .map(Receive.class::cast)
                .toList();
    }

    @Override
    public void materialize() {
        spillAll();
        deferred = false;
    }

    private static boolean isPosted(PendingOperation operation) {
        return ((Receive) operation).isPosted();
    }

    /** Spills the receives ahead of the first that accepts a message, and returns whether there is one. */
    private boolean passOver(SourceState source, boolean isTagged, long tag) {
        while (!ring.isEmpty() && !ring.get(0).accepts(source, isTagged, tag)) {
            spillFirst();
        }
        return !ring.isEmpty();
    }

    private void prepareRing() {
        if (ring.isFull()) {
            spillFirst();
        }
        if (!deferred) {
            index.defer(this);
            deferred = true;
        }
    }

    private void spillAll() {
        while (!ring.isEmpty()) {
            spillFirst();
        }
    }

    private void spillFirst() {
        postInTable(takeFirst());
    }

    private void postInTable(Receive receive) {
        receive.postIn(table(receive.isTagged()));
        spills = spills < SPILLS_BEFORE_BYPASS + BYPASSED_POSTS ? spills + 1 : 0;
    }

    private Receive takeFirst() {
        ReceiveSlot slot = ring.get(0);
        Receive receive = pending.materialize(slot);
        slot.clear();
        ring.removeFirst(1);
        return receive;
    }

    private ReceiveTable<Receive> table(boolean isTagged) {
        return isTagged ? tagged : untagged;
    }
}
