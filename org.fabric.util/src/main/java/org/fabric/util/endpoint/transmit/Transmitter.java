package org.fabric.util.endpoint.transmit;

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
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Route;
import org.fabric.util.endpoint.operation.BackPressure;
import org.fabric.util.endpoint.operation.Bindings;
import org.fabric.util.endpoint.operation.Reporter;
import org.fabric.util.endpoint.operation.Rights;
import org.fabric.util.endpoint.source.SourceState;
import org.fabric.util.endpoint.source.Sources;
import org.fabric.util.memory.Atomic;
import org.fabric.util.memory.BufferGate;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.memory.Payload;
import org.fabric.util.progress.Engine;
import org.fabric.util.queue.ToolkitCompletionQueue;
import org.fabric.util.queue.ToolkitCounter;
import org.jspecify.annotations.Nullable;

/** Checks sends, writes, reads and atomics, and hands them to their routes. */
public final class Transmitter {
    private static final TransmitFlags INJECT = TransmitFlags.of(TransmitFlag.INJECT);

    private final Engine engine;
    private final PendingTransmits pending;
    private final Reporter reporter;
    private final BackPressure backPressure;
    private final ToolkitCompletionQueue queue;
    private final Sources sources;
    private final Rights rights;
    private final BufferGate gate;
    private final Info info;
    private final long injectSize;
    private final int limit;
    private final boolean selective;
    private final boolean hasDevices;
    private final int maxAtomicBytes;
    private final BiPredicate<Atomic, Boolean> performs;
    private final @Nullable ToolkitCounter sends;
    private final @Nullable ToolkitCounter reads;
    private final @Nullable ToolkitCounter writes;

    // An inject from device memory is made from a copy.
    private final Payload injected;
    private final Payload nothing = new Payload();
    private final HostCopy injectCopy = new HostCopy();

    public Transmitter(Engine engine, PendingTransmits pending, Reporter reporter, Sources sources, Bindings bindings) {
        this.engine = engine;
        this.pending = pending;
        this.reporter = reporter;
        this.sources = sources;
        backPressure = reporter.backPressure();
        queue = reporter.transmitQueue();
        gate = bindings.gate();
        hasDevices = gate.devices() != null;
        injected = new Payload(gate.devices(), () -> 0);
        info = bindings.info();
        rights = new Rights(info);
        injectSize = info.injectSize();
        limit = info.transmitQueueSize();
        selective = bindings.options().selectiveCompletion();
        maxAtomicBytes = bindings.maxAtomicBytes();
        performs = bindings.performs();
        sends = bindings.counters().get(Counter.Event.SEND);
        reads = bindings.counters().get(Counter.Event.READ);
        writes = bindings.counters().get(Counter.Event.WRITE);
    }

    /** The shortest path: where all goes well, it makes neither an operation nor a completion. */
    public boolean inject(
            Peer peer, boolean tagged, long tag, Buffer buffer, long offset, long length, boolean hasData, long data) {
        rights.require(tagged ? Rights.SEND_TAGGED : Rights.SEND);
        HostBuffer memory = gate.admit(buffer, offset, length, false);
        checkSize(length, injectSize, "inject");
        SourceState target = sources.of(peer);
        if (!canStart(target)) {
            return backPressure.refuse();
        }
        if (!(buffer instanceof HostBuffer)) {
            return injectFromDevice(peer, tagged, tag, injected.set(memory, offset, length), hasData, data);
        }
        Route route = target.route();
        if (route == null) {
            failInject(target, tagged, tag, target.whyNoRoute());
        } else if (route.inject(tagged, tag, hasData, data, memory, offset, (int) length)) {
            countSend(length);
        } else {
            return backPressure.refuse();
        }
        return true;
    }

    /**
     * Makes a send as an inject and one completion, if its route can complete it at once.
     *
     * @return false, having done nothing, if it needs {@link #send}
     */
    public boolean sendEager(
            Peer peer,
            boolean tagged,
            long tag,
            HostBuffer memory,
            long offset,
            long length,
            TransmitFlags flags,
            long data,
            @Nullable Object context) {
        rights.require(tagged ? Rights.SEND_TAGGED : Rights.SEND);
        if (length > injectSize || flags.has(TransmitFlag.DELIVERY_COMPLETE) || memory.needsOperation()) {
            return false;
        }
        SourceState target = sources.of(peer);
        Route route = target.route();
        boolean hasData = flags.has(TransmitFlag.REMOTE_DATA);
        if (route == null
                || !hasRoom(target)
                || !route.sendEager(tagged, tag, hasData, data, memory, offset, (int) length)) {
            return false;
        }
        countSend(length);
        if (isReported(flags)) {
            queue.append()
                    .operation(Completion.Kind.SEND, reporter.endpoint(), peer, context)
                    .message(tagged, tag, hasData, hasData ? data : 0)
                    .range(0, length);
        }
        return true;
    }

    public boolean send(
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
        SourceState target = sources.of(peer);
        Transmit send = start(Completion.Kind.SEND, target, memory.length(), flags, data, sends, context);
        if (send == null) {
            return backPressure.refuse();
        }
        send.setPayload(memory);
        send.setTag(tagged, tag);
        return post(send, target);
    }

    /** Starts a read or a write. */
    public boolean access(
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
        SourceState target = sources.of(peer);
        Transmit access = start(kind, target, memory.length(), flags, data, read ? reads : writes, context);
        if (access == null) {
            return backPressure.refuse();
        }
        access.setPayload(memory);
        access.setRegion(region, regionOffset);
        return post(access, target);
    }

    /** Unlike an injected message it needs an operation, as the target may refuse it. */
    public boolean injectWrite(Peer peer, Payload memory, RemoteRegion region, long regionOffset) {
        rights.require(Rights.RMA | Rights.WRITE);
        checkRange(region, regionOffset, memory.length());
        SourceState target = sources.of(peer);
        Transmit write = start(Completion.Kind.WRITE, target, memory.length(), INJECT, 0, writes, null);
        if (write == null) {
            return backPressure.refuse();
        }
        write.setFlags(INJECT, 0, false);
        write.setPayload(memory);
        write.setRegion(region, regionOffset);
        return post(write, target);
    }

    /** Starts an atomic; {@code compare} and {@code result} are null where its kind has none. */
    public boolean atomic(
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
        admit(operand, length, false);
        admit(compare, length, false);
        admit(result, length, true);
        SourceState target = sources.of(peer);
        Transmit operation =
                start(Completion.Kind.ATOMIC, target, length, flags, 0, result != null ? reads : writes, context);
        if (operation == null) {
            return backPressure.refuse();
        }
        operation.setAtomic(atomic, operand, compare, result);
        operation.setRegion(region, regionOffset);
        return post(operation, target);
    }

    /** Returns the arithmetic of an atomic that has no result. */
    public static Atomic plain(AtomicOp op, Datatype type) {
        if (op == AtomicOp.READ) {
            throw new FabricException(ErrorCode.NOT_SUPPORTED, "FI_ATOMIC_READ has a result; use fetchAtomic");
        }
        return arithmetic(op, op.code(), type);
    }

    /** Returns the arithmetic for an operation and a type, or throws if they do not go together. */
    public static Atomic arithmetic(Symbolic op, int code, Datatype type) {
        Atomic atomic = Atomic.of(code, type.code());
        if (atomic == null) {
            throw new FabricException(ErrorCode.NOT_SUPPORTED, op.symbol() + " is not defined on " + type.symbol());
        }
        return atomic;
    }

    private @Nullable Transmit start(
            Completion.Kind kind,
            SourceState target,
            long length,
            TransmitFlags flags,
            long data,
            @Nullable ToolkitCounter counter,
            @Nullable Object context) {
        if (flags.has(TransmitFlag.INJECT)) {
            checkSize(length, injectSize, "inject");
        }
        checkSize(length, info.maxMessageSize(), "transfer");
        if (!canStart(target)) {
            return null;
        }
        Transmit transmit = pending.start(kind, Transmit.Role.ORIGINAL, target, counter, context);
        transmit.setFlags(flags, data, isReported(flags));
        return transmit;
    }

    private boolean post(Transmit transmit, SourceState target) {
        Route route = target.route();
        Failure failure = route == null ? target.whyNoRoute() : hasDevices ? transmit.copyFromDevice() : null;
        if (failure != null) {
            transmit.fail(failure);
        } else if (!transmit.postOn(requireNonNull(route))) {
            transmit.withdraw();
            return backPressure.refuse();
        }
        return true;
    }

    private boolean injectFromDevice(Peer peer, boolean tagged, long tag, Payload memory, boolean hasData, long data) {
        try {
            Failure failure = injectCopy.replace(memory, nothing);
            if (failure == null) {
                return inject(peer, tagged, tag, memory.buffer(0), 0, memory.length(), hasData, data);
            }
            failInject(sources.of(peer), tagged, tag, failure);
            return true;
        } finally {
            memory.clear();
        }
    }

    private void failInject(SourceState target, boolean tagged, long tag, Failure why) {
        Transmit lost = pending.start(Completion.Kind.SEND, Transmit.Role.ORIGINAL, target, sends, null);
        lost.setTag(tagged, tag);
        lost.fail(why);
    }

    /** If it can, the target has a route or has failed. */
    private boolean canStart(SourceState target) {
        return hasRoom(target) && sources.reach(target);
    }

    /** The limit is for each peer, or one that has stalled could use it up for all. */
    private boolean hasRoom(SourceState target) {
        return queue.admits() && (target.pendingTransmits() < limit || backPressure.noRoomUntilOneEnds());
    }

    private boolean isReported(TransmitFlags flags) {
        return !selective || flags.has(TransmitFlag.COMPLETION);
    }

    private void countSend(long length) {
        reporter.countSend(length);
        if (sends != null) {
            sends.count(true);
        }
    }

    private void admit(@Nullable Span span, long length, boolean write) {
        if (span == null) {
            return;
        }
        if (span.length() != length) {
            throw FabricException.invalid(
                    "the spans of an atomic must be equally long, but have %d and %d bytes", length, span.length());
        }
        gate.admit(span.buffer(), span.offset(), length, write);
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

    public static void forbid(TransmitFlags flags, TransmitFlag flag, String what) {
        if (flags.has(flag)) {
            throw new FabricException(ErrorCode.BAD_FLAGS, flag.symbol() + " does not apply to " + what);
        }
    }
}
