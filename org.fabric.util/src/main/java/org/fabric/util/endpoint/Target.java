package org.fabric.util.endpoint;

import java.util.Set;
import org.fabric.api.Access;
import org.fabric.api.Completion;
import org.fabric.api.Counter;
import org.fabric.util.memory.Atomic;
import org.fabric.util.memory.BufferGate;
import org.fabric.util.memory.Region;
import org.fabric.util.memory.Regions;
import org.fabric.util.queue.ToolkitCounter;
import org.jspecify.annotations.Nullable;

/** Checks the accesses of peers against the domain's regions, and makes the operations that serve them. */
final class Target {
    private final Operations operations;
    private final Regions regions;
    private final BufferGate gate;
    private final Rights rights;
    private final @Nullable ToolkitCounter reads;
    private final @Nullable ToolkitCounter writes;

    Target(Operations operations, Rights rights, Bindings bindings) {
        this.operations = operations;
        this.rights = rights;
        regions = bindings.regions();
        gate = bindings.gate();
        reads = bindings.counters().get(Counter.Event.REMOTE_READ);
        writes = bindings.counters().get(Counter.Event.REMOTE_WRITE);
    }

    Admission read(long key, long address, long length) {
        return rights.has(Rights.RMA | Rights.REMOTE_READ)
                ? admit(key, address, length, true, false)
                : Denial.NO_CAPABILITY;
    }

    Admission write(Source source, long key, long address, Envelope envelope) {
        if (!rights.has(Rights.RMA | Rights.REMOTE_WRITE)) {
            return Denial.NO_CAPABILITY;
        }
        Admission admission = admit(key, address, envelope.length, false, true);
        if (envelope.hasData && admission instanceof Operation write) {
            write.describe(envelope);
            write.flags |= Operation.REPORTED;
            write.peer = rights.has(Rights.SOURCE) ? source.peer : null;
        }
        return admission;
    }

    void written(@Nullable Source source, Envelope envelope) {
        Operation write =
                operations.start(Completion.Kind.REMOTE_WRITE, Operation.SERVED | Operation.REPORTED, writes, null);
        write.describe(envelope);
        write.peer = source != null && rights.has(Rights.SOURCE) ? source.peer : null;
        operations.end(write);
    }

    Admission atomic(long key, long address, long length, Atomic atomic, boolean fetches) {
        if (!rights.has(
                Rights.ATOMIC | (fetches ? Rights.REMOTE_READ : 0) | (atomic.writes() ? Rights.REMOTE_WRITE : 0))) {
            return Denial.NO_CAPABILITY;
        }
        Admission admission = admit(key, address, length, fetches || !atomic.writes(), atomic.writes());
        if (admission instanceof Operation operation
                && operation.payload.address() % atomic.type().size() != 0) {
            operations.withdraw(operation);
            return Denial.MISALIGNED;
        }
        if (admission instanceof Operation operation && !operation.payload.isAccessible()) {
            operations.withdraw(operation);
            return Denial.OUT_OF_RANGE;
        }
        return admission;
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
        Operation operation =
                operations.start(kind, Operation.SERVED | Operation.ATTACHED, read ? reads : writes, null);
        region.select(address, length, operation.payload);
        operation.region = region;
        operation.length = length;
        operation.offset = operation.payload.offset();
        if (operation.payload.damage(length) != null) {
            operations.withdraw(operation);
            return Denial.OUT_OF_RANGE;
        }
        gate.watch(operation.payload);
        return operation;
    }
}
