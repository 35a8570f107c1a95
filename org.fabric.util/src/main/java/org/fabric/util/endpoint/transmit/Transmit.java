package org.fabric.util.endpoint.transmit;

import static java.util.Objects.requireNonNull;

import org.fabric.api.RemoteRegion;
import org.fabric.api.Span;
import org.fabric.api.TransmitFlag;
import org.fabric.api.TransmitFlags;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Handover;
import org.fabric.util.endpoint.Route;
import org.fabric.util.endpoint.operation.OperationPool;
import org.fabric.util.endpoint.operation.PendingOperation;
import org.fabric.util.endpoint.source.SourceState;
import org.fabric.util.memory.Atomic;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.memory.HostBuffers;
import org.fabric.util.memory.Payload;
import org.fabric.util.queue.ToolkitCounter;
import org.jspecify.annotations.Nullable;

/** A send, write, read or atomic that this endpoint has started. */
public final class Transmit extends PendingOperation {
    private static final TransmitFlags NONE = TransmitFlags.NONE;

    private final Payload compare = newPayload();
    private final Payload result = newPayload();
    private final PendingTransmits owner;

    private TransmitFlags flags = NONE;
    private Role role = Role.ORIGINAL;

    /** The source whose limit it counts against. */
    private @Nullable SourceState target;

    /** For a proxy: the application's send that ends with it. */
    private @Nullable Transmit standsFor;

    private boolean copyNow;

    /** It is made for the first short transmit from device memory. */
    private @Nullable HostCopy hostCopy;

    // For reads, writes and atomics.
    private long key;
    private long remoteAddress;
    private @Nullable Atomic atomic;
    private boolean fetches;

    /** Why it exists. A {@link Handover} makes the last two. */
    enum Role {
        /** The application has started it. */
        ORIGINAL,
        /** It repeats a send that has ended already, so its failure is a fault. */
        REPEAT,
        /** It carries the bytes of a suspended message, and has no completion of its own. */
        PROXY
    }

    Transmit(OperationPool<Transmit> pool, PendingTransmits owner) {
        super(pool);
        this.owner = owner;
    }

    void start(
            Kind kind, Role newRole, SourceState to, @Nullable ToolkitCounter newCounter, @Nullable Object newContext) {
        begin(kind, newCounter, newContext);
        if (role != newRole) {
            role = newRole;
        }
        peer = to.target();
        flags = NONE;
        copyNow = false;
        fetches = false;
        key = 0;
        remoteAddress = 0;
        if (role == Role.ORIGINAL) {
            target = to;
            to.countTransmits(1);
        }
    }

    void setFlags(TransmitFlags newFlags, long newData, boolean isReported) {
        flags = newFlags;
        copyNow = newFlags.has(TransmitFlag.INJECT);
        hasData = newFlags.has(TransmitFlag.REMOTE_DATA);
        data = hasData ? newData : 0;
        reported = isReported;
    }

    void setTag(boolean isTagged, long newTag) {
        tagged = isTagged;
        tag = newTag;
    }

    void setPayload(Payload memory) {
        payload.set(memory);
        length = memory.length();
    }

    void setRegion(RemoteRegion region, long regionOffset) {
        key = region.key();
        remoteAddress = region.base() + regionOffset;
    }

    /** Takes admitted spans of one length; the last two are null where the atomic's kind has none. */
    void setAtomic(Atomic arithmetic, Span operands, @Nullable Span compares, @Nullable Span results) {
        atomic = arithmetic;
        length = operands.length();
        fetches = results != null;
        select(payload, operands);
        select(compare, compares);
        select(result, results);
    }

    /** Takes over the memory of a send, which then ends with this one. */
    void standFor(Transmit send) {
        flags = send.wantsDelivery() ? TransmitFlags.DELIVERY_COMPLETE : NONE;
        setPayload(send.payload);
        standsFor = send;
        send.payload.clear();
        send.carrier = null;
    }

    /** Takes a copy in place of its source memory: its payload, and then any values to compare. */
    public void reload(byte[] copied) {
        HostBuffer copy = (HostBuffer) HostBuffers.INSTANCE.wrap(copied);
        payload.set(copy, 0, length);
        if (copied.length > length) {
            compare.set(copy, length, length);
        }
    }

    /** Moves the bytes of a short transmit from a device to the host. Returns null, or why that failed. */
    @Nullable
    Failure copyFromDevice() {
        if (kind() == Kind.READ || length > HostCopy.MAX_BYTES || !(payload.isOnDevice() || compare.isOnDevice())) {
            return null;
        }
        if (hostCopy == null) {
            hostCopy = new HostCopy();
        }
        return hostCopy.replace(payload, compare);
    }

    /** Makes it fit to be posted again, long after its call has returned. */
    public void rewind() {
        copyNow = false;
        carrier = null;
    }

    /** Hands it to a route, and answers as {@link Route#post} does. */
    public boolean postOn(Route route) {
        track();
        return route.post(this);
    }

    boolean isTo(SourceState source) {
        return source.equals(target);
    }

    boolean isProxy() {
        return role == Role.PROXY;
    }

    @Override
    protected void onLeave() {
        if (target != null) {
            target.countTransmits(-1);
            target = null;
        }
        if (role != Role.PROXY) {
            owner.ended();
        }
        if (atomic != null) {
            compare.clear();
            result.clear();
        }
    }

    @Override
    protected void onFailure() {
        if (role == Role.REPEAT) {
            become(Kind.FAULT);
        }
    }

    @Override
    protected void finish() {
        if (role == Role.PROXY) {
            finishProxy();
            return;
        }
        if (failure == null && kind() == Kind.SEND) {
            reporter.countSend(length);
        } else if (failure == null) {
            reporter.countAccess(length);
        }
        report(reporter.transmitQueue());
        recycle();
    }

    @Override
    protected void recycle() {
        atomic = null;
        standsFor = null;
        super.recycle();
    }

    private void finishProxy() {
        Transmit original = standsFor;
        Failure why = failure;
        recycle();
        if (original != null && why != null) {
            original.fail(why);
        } else if (original != null) {
            original.complete();
        }
    }

    private static void select(Payload memory, @Nullable Span span) {
        if (span != null) {
            memory.set(HostBuffer.of(span.buffer()), span.offset(), span.length());
        }
    }

    @Override
    public void sourceCopied() {
        payload.clear();
        compare.clear();
    }

    @Override
    public Payload compare() {
        return compare;
    }

    @Override
    public Payload result() {
        return result;
    }

    @Override
    public Atomic atomic() {
        return requireNonNull(atomic);
    }

    @Override
    public boolean fetches() {
        return fetches;
    }

    @Override
    public long key() {
        return key;
    }

    @Override
    public long remoteAddress() {
        return remoteAddress;
    }

    @Override
    public boolean mustCopyNow() {
        return copyNow;
    }

    @Override
    public boolean wantsDelivery() {
        return flags.has(TransmitFlag.DELIVERY_COMPLETE);
    }

    @Override
    public boolean completesLocally() {
        return flags.has(TransmitFlag.INJECT_COMPLETE)
                && !flags.has(TransmitFlag.TRANSMIT_COMPLETE)
                && !wantsDelivery();
    }

    @Override
    public boolean hasMore() {
        return flags.has(TransmitFlag.MORE);
    }
}
