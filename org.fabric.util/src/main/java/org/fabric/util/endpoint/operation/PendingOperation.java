package org.fabric.util.endpoint.operation;

import org.fabric.api.Endpoint;
import org.fabric.api.ErrorCode;
import org.fabric.api.Peer;
import org.fabric.util.endpoint.Carrier;
import org.fabric.util.endpoint.Envelope;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.memory.Atomic;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.memory.Payload;
import org.fabric.util.queue.CompletionSlot;
import org.fabric.util.queue.ToolkitCompletionQueue;
import org.fabric.util.queue.ToolkitCounter;
import org.jspecify.annotations.Nullable;

/**
 * An operation that outlives the call that started it, or that fails. This is what all kinds share: what a completion
 * will say, and the steps by which each ends exactly once. Its subclasses add the work of one side.
 */
public abstract class PendingOperation extends Operation {
    private static final Kind[] KINDS = Kind.values();

    /** For the kinds that have no such memory. Nothing ever sets it. */
    private static final Payload NO_PAYLOAD = new Payload();

    protected final Payload payload;
    protected final Reporter reporter;
    private final OperationPool<?> pool;

    protected @Nullable Object context;
    protected @Nullable Peer peer;
    protected @Nullable Peer sender;
    protected @Nullable ToolkitCounter counter;
    protected @Nullable Failure failure;
    protected @Nullable Carrier carrier;
    protected boolean tagged;
    protected boolean hasData;
    protected long tag;
    protected long data;
    protected long offset;
    protected long length;

    /** Whether a success goes to the queue, as a failure does. */
    protected boolean reported;

    private byte kind;
    private boolean pending;

    // Its place in the pool.
    int poolSlot;

    @Nullable
    PendingOperation nextFree;

    // Its place in the index.
    int recentSlot = OperationIndex.NOT_RECENT;

    OperationIndex.@Nullable Entry entries;

    protected PendingOperation(OperationPool<?> pool) {
        this.pool = pool;
        reporter = pool.reporter;
        payload = newPayload();
    }

    /** Ends it after its transfer: in success, unless it has been truncated or its memory has vanished. */
    public final void complete() {
        if (pool.gate.isSuspicious()) {
            checkMemory();
        }
        end();
    }

    /** Ends it with nothing transferred. */
    public final void fail(Failure why) {
        failure = why;
        length = 0;
        onFailure();
        end();
    }

    /** Ends it from outside, by way of whoever holds it. It does nothing to one that nobody holds. */
    public void abort(Failure why) {
        if (carrier != null) {
            carrier.abandon(why);
        }
    }

    /** Takes it back without a completion. */
    public final void withdraw() {
        leave();
        recycle();
    }

    /** Takes on what a message says about itself. */
    public final void describe(Envelope message) {
        tagged |= message.isTagged();
        hasData |= message.hasData();
        tag = message.tag();
        data = message.data();
        length = message.length();
    }

    /** Notes that its carrier has given it up without ending it. */
    public final void dropCarrier() {
        carrier = null;
    }

    public final boolean isPending() {
        return pending;
    }

    public final @Nullable Failure failure() {
        return failure;
    }

    /** Returns whether a buffer, region or source that closes takes the operation with it. */
    public boolean dependsOn(Object resource) {
        return resource instanceof HostBuffer buffer
                && (payload.uses(buffer) || compare().uses(buffer) || result().uses(buffer));
    }

    /** Names what it {@link #dependsOn}, and anything else that it must be found by. */
    protected void addKeys(OperationIndex index) {
        index.addBuffers(this, payload);
        index.addBuffers(this, compare());
        index.addBuffers(this, result());
    }

    /** Reports its end, and then calls {@link #recycle}. By now it is not pending, and has let go of its memory. */
    protected abstract void finish();

    /** Gives back what it holds of the endpoint's limits, whether it ends or is withdrawn. */
    protected void onLeave() {}

    /** Adjusts what the completion of a failed transfer will say. */
    protected void onFailure() {}

    /** Makes a free operation pending. */
    protected final void begin(Kind newKind, @Nullable ToolkitCounter newCounter, @Nullable Object newContext) {
        become(newKind);
        pending = true;
        counter = newCounter;
        context = newContext;
        reported = false;
        tagged = false;
        hasData = false;
        tag = 0;
        data = 0;
        offset = 0;
        length = 0;
    }

    @SuppressWarnings("EnumOrdinal") // It never leaves this class.
    protected final void become(Kind newKind) {
        kind = (byte) newKind.ordinal();
    }

    /** Lets the index find it. Call this before anything may hold it, and again when it has got other memory. */
    protected final void track() {
        pool.index.track(this);
    }

    /** Counts its end, and returns its completion if it has one. */
    protected final @Nullable CompletionSlot report(ToolkitCompletionQueue queue) {
        if (counter != null) {
            counter.count(failure == null);
        }
        if (failure == null && !reported) {
            return null;
        }
        CompletionSlot slot = queue.append()
                .operation(kind(), endpoint(), peer, context)
                .sentBy(sender)
                .message(tagged, tag, hasData, data)
                .range(offset, length);
        if (failure != null) {
            reporter.fail(slot, failure);
        }
        return slot;
    }

    /** Returns it to the pool. */
    protected void recycle() {
        context = null;
        peer = null;
        sender = null;
        counter = null;
        failure = null;
        pool.give(this);
    }

    /** Returns the failure of an operation whose memory has vanished, or null. */
    protected @Nullable Failure damage() {
        return Failure.ofMemory(fetches() ? result() : payload, length);
    }

    protected final Payload newPayload() {
        return new Payload(pool.gate.devices(), this::length);
    }

    /** A truncation promises the bytes that did fit, so a failed copy goes before it. */
    private void checkMemory() {
        payload.settle();
        Failure damage = failure == null || payload.hasFailed() ? damage() : null;
        if (damage != null) {
            failure = damage;
            onFailure();
        }
    }

    private void end() {
        if (!pending) {
            throw new IllegalStateException("the " + this + " has ended already");
        }
        leave();
        finish();
        reporter.backPressure().onOperationEnded();
    }

    private void leave() {
        onLeave();
        pending = false;
        carrier = null;
        payload.clear();
        pool.index.forget(this);
    }

    @Override
    public final Payload payload() {
        return payload;
    }

    @Override
    public final void carriedBy(Carrier holder) {
        carrier = holder;
    }

    @Override
    public void sourceCopied() {
        payload.clear();
    }

    @Override
    public final Kind kind() {
        return KINDS[kind];
    }

    @Override
    public final Endpoint endpoint() {
        return reporter.endpoint();
    }

    @Override
    public final @Nullable Object context() {
        return context;
    }

    @Override
    public final @Nullable Peer peer() {
        return peer;
    }

    @Override
    public final @Nullable Peer sender() {
        return sender;
    }

    @Override
    public final long length() {
        return length;
    }

    @Override
    public final long offset() {
        return offset;
    }

    @Override
    public final boolean isTagged() {
        return tagged;
    }

    @Override
    public final long tag() {
        return tag;
    }

    @Override
    public final boolean hasData() {
        return hasData;
    }

    @Override
    public final long data() {
        return data;
    }

    @Override
    public final @Nullable ErrorCode error() {
        return failure == null ? null : failure.code();
    }

    @Override
    public final String errorMessage() {
        return failure == null ? "" : failure.message();
    }

    @Override
    public final String toString() {
        return kind() + " of " + length + " bytes" + (tagged ? " with tag " + tag : "")
                + (failure == null ? "" : ": " + failure.message());
    }

    // Only some kinds have the rest.

    @Override
    public long lostLength() {
        return 0;
    }

    @Override
    public boolean releasesBuffer() {
        return false;
    }

    @Override
    public Payload compare() {
        return NO_PAYLOAD;
    }

    @Override
    public Payload result() {
        return NO_PAYLOAD;
    }

    @Override
    public Atomic atomic() {
        throw new IllegalStateException("the " + this + " is not an atomic of this endpoint");
    }

    @Override
    public boolean fetches() {
        return false;
    }

    @Override
    public long key() {
        return 0;
    }

    @Override
    public long remoteAddress() {
        return 0;
    }

    @Override
    public boolean mustCopyNow() {
        return false;
    }

    @Override
    public boolean wantsDelivery() {
        return false;
    }

    @Override
    public boolean completesLocally() {
        return false;
    }

    @Override
    public boolean hasMore() {
        return false;
    }
}
