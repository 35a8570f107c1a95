package org.fabric.util.endpoint.rma;

import java.util.Set;
import org.fabric.api.Access;
import org.fabric.api.Completion;
import org.fabric.api.Counter;
import org.fabric.api.Peer;
import org.fabric.util.endpoint.Admission;
import org.fabric.util.endpoint.Denial;
import org.fabric.util.endpoint.Envelope;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.operation.Bindings;
import org.fabric.util.endpoint.operation.OperationPool;
import org.fabric.util.endpoint.operation.Reporter;
import org.fabric.util.endpoint.operation.Rights;
import org.fabric.util.endpoint.source.SourceState;
import org.fabric.util.memory.Atomic;
import org.fabric.util.memory.BufferGate;
import org.fabric.util.memory.Payload;
import org.fabric.util.memory.Region;
import org.fabric.util.memory.Regions;
import org.fabric.util.queue.ToolkitCounter;
import org.jspecify.annotations.Nullable;

/** Checks the accesses of peers against the domain's regions, and makes the operations that serve them. */
public final class RmaTarget {
    private final OperationPool<RemoteAccess> pool;
    private final Reporter reporter;
    private final Regions regions;
    private final BufferGate gate;
    private final Rights rights;
    private final @Nullable ToolkitCounter reads;
    private final @Nullable ToolkitCounter writes;

    public RmaTarget(Reporter reporter, Bindings bindings) {
        this.reporter = reporter;
        pool = new OperationPool<>(RemoteAccess::new, reporter, bindings);
        rights = new Rights(bindings.info());
        regions = bindings.regions();
        gate = bindings.gate();
        reads = bindings.counters().get(Counter.Event.REMOTE_READ);
        writes = bindings.counters().get(Counter.Event.REMOTE_WRITE);
    }

    public Admission read(long key, long address, long length) {
        return rights.has(Rights.RMA | Rights.REMOTE_READ)
                ? admit(key, address, length, true, false)
                : Denial.NO_CAPABILITY;
    }

    public Admission write(SourceState source, long key, long address, Envelope envelope) {
        if (!rights.has(Rights.RMA | Rights.REMOTE_WRITE)) {
            return Denial.NO_CAPABILITY;
        }
        Admission admission = admit(key, address, envelope.length(), false, true);
        if (envelope.hasData() && admission instanceof RemoteAccess write) {
            write.reportWith(envelope, peerOf(source), source.sender());
        }
        return admission;
    }

    /** Reports a write with remote data that a device has made already. */
    public void written(@Nullable SourceState source, Envelope envelope) {
        if (writes != null) {
            writes.count(true);
        }
        reporter.receiveQueue()
                .append()
                .operation(Completion.Kind.REMOTE_WRITE, reporter.endpoint(), peerOf(source), null)
                .sentBy(source == null ? null : source.sender())
                .message(envelope.isTagged(), envelope.tag(), envelope.hasData(), envelope.data())
                .range(0, envelope.length());
    }

    public Admission atomic(long key, long address, long length, Atomic atomic, boolean fetches) {
        if (!rights.has(
                Rights.ATOMIC | (fetches ? Rights.REMOTE_READ : 0) | (atomic.writes() ? Rights.REMOTE_WRITE : 0))) {
            return Denial.NO_CAPABILITY;
        }
        Admission admission = admit(key, address, length, fetches || !atomic.writes(), atomic.writes());
        if (admission instanceof RemoteAccess operation
                && addressOf(operation.payload()) % atomic.type().size() != 0) {
            operation.withdraw();
            return Denial.MISALIGNED;
        }
        if (admission instanceof RemoteAccess operation && !operation.payload().isAccessible()) {
            operation.withdraw();
            return Denial.OUT_OF_RANGE;
        }
        return admission;
    }

    /** See {@link OperationPool#inspect}. */
    public boolean inspect() {
        return pool.inspect();
    }

    /** Ends all, even those that a transport has forgotten. */
    public void failAll(Failure why) {
        pool.pending().forEach(access -> access.abort(why));
        pool.pending().forEach(forgotten -> forgotten.fail(why));
    }

    private static long addressOf(Payload target) {
        return target.buffer(0).dmaAddress() + target.offset();
    }

    private @Nullable Peer peerOf(@Nullable SourceState source) {
        return source != null && rights.has(Rights.SOURCE) ? source.peer() : null;
    }

    private Admission admit(long key, long address, long length, boolean read, boolean write) {
        Region region = regions.find(key);
        if (region == null) {
            return Denial.UNKNOWN_KEY;
        }
        Set<Access> access = region.access();
        if ((read && !access.contains(Access.REMOTE_READ)) || (write && !access.contains(Access.REMOTE_WRITE))) {
            return Denial.NO_RIGHT;
        }
        if (!region.contains(address, length)) {
            return Denial.OUT_OF_RANGE;
        }
        Completion.Kind kind = write ? Completion.Kind.REMOTE_WRITE : Completion.Kind.READ;
        RemoteAccess operation = pool.take();
        operation.start(kind, read ? reads : writes, region, address, length);
        if (operation.payload().damage(length) != null) {
            operation.withdraw();
            return Denial.OUT_OF_RANGE;
        }
        gate.watch(operation.payload());
        return operation;
    }
}
