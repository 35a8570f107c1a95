package org.fabric.util.endpoint;

import static java.util.Objects.requireNonNull;

import java.util.function.BiPredicate;
import org.fabric.api.AtomicOp;
import org.fabric.api.Buffer;
import org.fabric.api.Completion;
import org.fabric.api.Counter;
import org.fabric.api.Datatype;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.Info;
import org.fabric.api.Peer;
import org.fabric.api.RemoteRegion;
import org.fabric.api.Span;
import org.fabric.api.Symbolic;
import org.fabric.api.TransmitFlag;
import org.fabric.api.TransmitFlags;
import org.fabric.util.memory.Atomic;
import org.fabric.util.memory.BufferGate;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.memory.Payload;
import org.fabric.util.progress.Engine;
import org.fabric.util.queue.ToolkitCounter;
import org.jspecify.annotations.Nullable;

/** Checks sends, writes, reads and atomics, and hands them to their routes. */
final class Transmitter {
    private static final TransmitFlags INJECT = TransmitFlags.of(TransmitFlag.INJECT);

    private final Engine engine;
    private final Operations operations;
    private final Sources sources;
    private final Rights rights;
    private final BufferGate gate;
    private final Info info;
    private final boolean selective;
    private final int maxAtomicBytes;
    private final BiPredicate<Atomic, Boolean> performs;
    private final @Nullable ToolkitCounter sends;
    private final @Nullable ToolkitCounter reads;
    private final @Nullable ToolkitCounter writes;

    Transmitter(Engine engine, Operations operations, Sources sources, Rights rights, Bindings bindings) {
        this.engine = engine;
        this.operations = operations;
        this.sources = sources;
        this.rights = rights;
        gate = bindings.gate();
        info = bindings.info();
        selective = bindings.options().selectiveCompletion();
        maxAtomicBytes = bindings.maxAtomicBytes();
        performs = bindings.performs();
        sends = bindings.counters().get(Counter.Event.SEND);
        reads = bindings.counters().get(Counter.Event.READ);
        writes = bindings.counters().get(Counter.Event.WRITE);
    }

    /** The shortest path: where all goes well, no operation is made. */
    boolean inject(
            Peer peer, boolean tagged, long tag, Buffer buffer, long offset, long length, boolean hasData, long data) {
        rights.require(tagged ? Rights.SEND_TAGGED : Rights.SEND);
        HostBuffer memory = gate.admit(buffer, offset, length, false);
        checkSize(length, info.injectSize(), "inject");
        Source target = sources.of(peer);
        if (!operations.canTransmit(target) || !sources.reach(target)) {
            return operations.refuse();
        }
        Route route = target.route;
        if (route == null) {
            Operation lost = operations.start(
                    Completion.Kind.SEND, Operation.TRANSMIT | (tagged ? Operation.TAGGED : 0), sends, null);
            lost.peer = peer;
            lost.tag = tag;
            return post(lost, target);
        }
        if (!route.inject(tagged, tag, hasData, data, memory, offset, (int) length)) {
            return operations.refuse();
        }
        operations.traffic.add(Completion.Kind.SEND, length);
        if (sends != null) {
            sends.count(true);
        }
        return true;
    }

    boolean send(
            Peer peer,
            boolean tagged,
            long tag,
            Payload memory,
            TransmitFlags flags,
            long data,
            @Nullable Object context) {
        rights.require(tagged ? Rights.SEND_TAGGED : Rights.SEND);
        // A send can complete without a word from its peer, which must not have died long ago.
        engine.catchUp();
        Source target = sources.of(peer);
        Operation send = start(Completion.Kind.SEND, target, memory.length(), flags, data, sends, context);
        if (send == null) {
            return operations.refuse();
        }
        send.payload.set(memory);
        send.flags |= tagged ? Operation.TAGGED : 0;
        send.tag = tag;
        return post(send, target);
    }

    /** Starts a read or a write. */
    boolean access(
            Completion.Kind kind,
            Peer peer,
            Payload memory,
            RemoteRegion region,
            long regionOffset,
            TransmitFlags flags,
            long data,
            @Nullable Object context) {
        boolean read = kind == Completion.Kind.READ;
        rights.require(Rights.RMA | (read ? Rights.READ : Rights.WRITE));
        if (read) {
            forbid(flags, TransmitFlag.REMOTE_DATA, "a read");
            forbid(flags, TransmitFlag.INJECT, "a read");
        }
        checkRange(region, regionOffset, memory.length());
        Source target = sources.of(peer);
        Operation access = start(kind, target, memory.length(), flags, data, read ? reads : writes, context);
        if (access == null) {
            return operations.refuse();
        }
        access.payload.set(memory);
        return post(aim(access, region, regionOffset), target);
    }

    /** Unlike an injected message it needs an operation, as the target may refuse it. */
    boolean injectWrite(Peer peer, Payload memory, RemoteRegion region, long regionOffset) {
        rights.require(Rights.RMA | Rights.WRITE);
        checkRange(region, regionOffset, memory.length());
        Source target = sources.of(peer);
        Operation write = start(Completion.Kind.WRITE, target, memory.length(), INJECT, 0, writes, null);
        if (write == null) {
            return operations.refuse();
        }
        write.payload.set(memory);
        write.flags &= ~Operation.REPORTED;
        return post(aim(write, region, regionOffset), target);
    }

    /** Starts an atomic; {@code compare} and {@code result} are null where its kind has none. */
    boolean atomic(
            Peer peer,
            Atomic atomic,
            Span operand,
            @Nullable Span compare,
            @Nullable Span result,
            RemoteRegion region,
            long regionOffset,
            TransmitFlags flags,
            @Nullable Object context) {
        rights.require(Rights.ATOMIC | (result != null ? Rights.READ : Rights.WRITE));
        forbid(flags, TransmitFlag.REMOTE_DATA, "an atomic");
        if (!performs.test(atomic, result != null)) {
            throw new FabricException(
                    ErrorCode.NOT_SUPPORTED,
                    info + " cannot do this atomic on " + atomic.type().symbol()
                            + "; the domain's maxAtomicCount, maxFetchCount and maxCompareCount say what it can");
        }
        long length = operand.length();
        if (length == 0 || length % atomic.type().size() != 0) {
            throw FabricException.invalid(
                    "an operand of %d bytes is not one or more elements of %s",
                    length, atomic.type().symbol());
        }
        checkSize(length, maxAtomicBytes, "atomic");
        checkRange(region, regionOffset, length);
        HostBuffer operands = admit(operand, length, false);
        HostBuffer compares = compare == null ? null : admit(compare, length, false);
        HostBuffer results = result == null ? null : admit(result, length, true);
        Source target = sources.of(peer);
        Operation operation =
                start(Completion.Kind.ATOMIC, target, length, flags, 0, result != null ? reads : writes, context);
        if (operation == null) {
            return operations.refuse();
        }
        operation.atomic = atomic;
        operation.flags |= Operation.ATTACHED;
        operation.payload.set(operands, operand.offset(), length);
        if (compare != null) {
            operation.compare.set(requireNonNull(compares), compare.offset(), length);
        }
        if (result != null) {
            operation.result.set(requireNonNull(results), result.offset(), length);
            operation.flags |= Operation.FETCHES;
        }
        return post(aim(operation, region, regionOffset), target);
    }

    /** Returns the arithmetic of an atomic that has no result. */
    static Atomic plain(AtomicOp op, Datatype type) {
        if (op == AtomicOp.READ) {
            throw new FabricException(ErrorCode.NOT_SUPPORTED, "FI_ATOMIC_READ has a result; use fetchAtomic");
        }
        return arithmetic(op, op.code(), type);
    }

    /** Returns the arithmetic for an operation and a type, or throws if they do not go together. */
    static Atomic arithmetic(Symbolic op, int code, Datatype type) {
        Atomic atomic = Atomic.of(code, type.code());
        if (atomic == null) {
            throw new FabricException(ErrorCode.NOT_SUPPORTED, op.symbol() + " is not defined on " + type.symbol());
        }
        return atomic;
    }

    private @Nullable Operation start(
            Completion.Kind kind,
            Source target,
            long length,
            TransmitFlags flags,
            long data,
            @Nullable ToolkitCounter counter,
            @Nullable Object context) {
        int bits = Operation.TRANSMIT;
        if (flags.has(TransmitFlag.INJECT)) {
            checkSize(length, info.injectSize(), "inject");
            bits |= Operation.COPY_NOW;
        }
        checkSize(length, info.maxMessageSize(), "transfer");
        if (!operations.canTransmit(target) || !sources.reach(target)) {
            return null;
        }
        bits |= !selective || flags.has(TransmitFlag.COMPLETION) ? Operation.REPORTED : 0;
        bits |= flags.has(TransmitFlag.DELIVERY_COMPLETE) ? Operation.DELIVERY : 0;
        bits |= flags.has(TransmitFlag.INJECT_COMPLETE) && !flags.has(TransmitFlag.TRANSMIT_COMPLETE)
                ? Operation.LOCAL
                : 0;
        bits |= flags.has(TransmitFlag.MORE) ? Operation.MORE : 0;
        bits |= flags.has(TransmitFlag.REMOTE_DATA) ? Operation.HAS_DATA : 0;
        Operation operation = operations.start(kind, bits, counter, context);
        operation.peer = target.peer;
        operation.source = target;
        target.pendingTransmits++;
        operation.length = length;
        operation.data = operation.hasData() ? data : 0;
        return operation;
    }

    private boolean post(Operation operation, Source target) {
        Route route = target.route;
        if (route == null) {
            operations.fail(operation, requireNonNull(target.failure));
        } else if (!route.post(operation)) {
            operations.withdraw(operation);
            return operations.refuse();
        }
        return true;
    }

    private HostBuffer admit(Span span, long length, boolean write) {
        if (span.length() != length) {
            throw FabricException.invalid(
                    "the spans of an atomic must be equally long, but have %d and %d bytes", length, span.length());
        }
        return gate.admit(span.buffer(), span.offset(), length, write);
    }

    private static Operation aim(Operation operation, RemoteRegion region, long regionOffset) {
        operation.key = region.key();
        operation.remoteAddress = region.base() + regionOffset;
        return operation;
    }

    private static void checkRange(RemoteRegion region, long offset, long length) {
        if (offset < 0 || length > region.length() - offset) {
            throw FabricException.invalid(
                    "the range of %d bytes at offset %d is outside the remote region of %d bytes",
                    length, offset, region.length());
        }
    }

    private static void checkSize(long length, long limit, String what) {
        if (length > limit) {
            throw tooLong(length, limit, what);
        }
    }

    private static FabricException tooLong(long length, long limit, String what) {
        return new FabricException(
                ErrorCode.MESSAGE_TOO_LONG,
                length + " bytes are more than the " + limit + " that one " + what + " can have");
    }

    static void forbid(TransmitFlags flags, TransmitFlag flag, String what) {
        if (flags.has(flag)) {
            throw new FabricException(ErrorCode.BAD_FLAGS, flag.symbol() + " does not apply to " + what);
        }
    }
}
