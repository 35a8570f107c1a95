package org.fabric.util.endpoint;

import static java.util.Objects.requireNonNull;

import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.fabric.api.Address;
import org.fabric.api.AtomicOp;
import org.fabric.api.Buffer;
import org.fabric.api.CompareOp;
import org.fabric.api.Completion;
import org.fabric.api.Datatype;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.Info;
import org.fabric.api.Peer;
import org.fabric.api.RdmEndpoint;
import org.fabric.api.ReceiveFlag;
import org.fabric.api.ReceiveFlags;
import org.fabric.api.RemoteRegion;
import org.fabric.api.Span;
import org.fabric.api.TransmitFlags;
import org.fabric.util.memory.Atomic;
import org.fabric.util.memory.BufferGate;
import org.fabric.util.memory.Payload;
import org.fabric.util.progress.Engine;
import org.fabric.util.progress.Resource;
import org.jspecify.annotations.Nullable;

/** The front of an endpoint: each call takes the domain's lock, checks its memory, and goes to the part that does it. */
public final class ToolkitRdmEndpoint extends Resource implements RdmEndpoint {
    private final Info info;
    private final BufferGate gate;
    private final TransportHost host;
    private final Transmitter transmitter;
    private final Receiver receiver;

    /** The memory of the current call, between its check and its operation. */
    private final Payload staged = new Payload();

    private ToolkitRdmEndpoint(Engine engine, Bindings bindings) {
        super(engine, "endpoint");
        info = bindings.info();
        gate = bindings.gate();
        host = new TransportHost(this, engine, bindings);
        transmitter = host.transmitter;
        receiver = host.receiver;
    }

    /** Opens an endpoint on a new transport. The engine's lock must be held. */
    public static ToolkitRdmEndpoint open(
            Engine engine, Bindings bindings, Function<TransportHost, Transport> factory) {
        ToolkitRdmEndpoint endpoint = new ToolkitRdmEndpoint(engine, bindings);
        Transport transport = factory.apply(endpoint.host);
        endpoint.host.open(transport);
        endpoint.dependOn(bindings.vector());
        endpoint.dependOn(bindings.transmitQueue());
        endpoint.dependOn(bindings.receiveQueue());
        try {
            transport.start();
        } catch (RuntimeException e) {
            endpoint.close();
            throw e;
        }
        return endpoint;
    }

    @Override
    public Info info() {
        return info;
    }

    @Override
    public Address address() {
        return host.address();
    }

    @Override
    public boolean send(
            Peer peer,
            Buffer buffer,
            long offset,
            long length,
            TransmitFlags flags,
            long data,
            @Nullable Object context) {
        engine.lock();
        try {
            checkOpen();
            return transmitter.send(peer, false, 0, stage(buffer, offset, length, false), flags, data, context);
        } finally {
            leave();
        }
    }

    @Override
    public boolean send(Peer peer, List<Span> spans, TransmitFlags flags, long data, @Nullable Object context) {
        engine.lock();
        try {
            checkOpen();
            return transmitter.send(peer, false, 0, stage(spans, false), flags, data, context);
        } finally {
            leave();
        }
    }

    @Override
    public boolean inject(Peer peer, Buffer buffer, long offset, long length) {
        return injectMessage(peer, false, 0, buffer, offset, length, false, 0);
    }

    @Override
    public boolean inject(Peer peer, Buffer buffer, long offset, long length, long data) {
        return injectMessage(peer, false, 0, buffer, offset, length, true, data);
    }

    @Override
    public boolean receive(
            @Nullable Peer source,
            Buffer buffer,
            long offset,
            long length,
            ReceiveFlags flags,
            @Nullable Object context) {
        engine.lock();
        try {
            checkOpen();
            return receiver.receive(source, false, 0, 0, stage(buffer, offset, length, true), flags, context);
        } finally {
            leave();
        }
    }

    @Override
    public boolean receive(@Nullable Peer source, List<Span> spans, ReceiveFlags flags, @Nullable Object context) {
        engine.lock();
        try {
            checkOpen();
            return receiver.receive(source, false, 0, 0, stage(spans, flags), flags, context);
        } finally {
            leave();
        }
    }

    @Override
    public boolean sendTagged(
            Peer peer,
            long tag,
            Buffer buffer,
            long offset,
            long length,
            TransmitFlags flags,
            long data,
            @Nullable Object context) {
        engine.lock();
        try {
            checkOpen();
            return transmitter.send(peer, true, tag, stage(buffer, offset, length, false), flags, data, context);
        } finally {
            leave();
        }
    }

    @Override
    public boolean sendTagged(
            Peer peer, long tag, List<Span> spans, TransmitFlags flags, long data, @Nullable Object context) {
        engine.lock();
        try {
            checkOpen();
            return transmitter.send(peer, true, tag, stage(spans, false), flags, data, context);
        } finally {
            leave();
        }
    }

    @Override
    public boolean injectTagged(Peer peer, long tag, Buffer buffer, long offset, long length) {
        return injectMessage(peer, true, tag, buffer, offset, length, false, 0);
    }

    @Override
    public boolean injectTagged(Peer peer, long tag, Buffer buffer, long offset, long length, long data) {
        return injectMessage(peer, true, tag, buffer, offset, length, true, data);
    }

    @Override
    public boolean receiveTagged(
            @Nullable Peer source,
            long tag,
            long ignore,
            Buffer buffer,
            long offset,
            long length,
            ReceiveFlags flags,
            @Nullable Object context) {
        engine.lock();
        try {
            checkOpen();
            return receiver.receive(source, true, tag, ignore, stage(buffer, offset, length, true), flags, context);
        } finally {
            leave();
        }
    }

    @Override
    public boolean receiveTagged(
            @Nullable Peer source,
            long tag,
            long ignore,
            List<Span> spans,
            ReceiveFlags flags,
            @Nullable Object context) {
        engine.lock();
        try {
            checkOpen();
            return receiver.receive(source, true, tag, ignore, stage(spans, flags), flags, context);
        } finally {
            leave();
        }
    }

    @Override
    public boolean peek(@Nullable Peer source, long tag, long ignore, PeekAction action, @Nullable Object context) {
        engine.lock();
        try {
            checkOpen();
            engine.progress();
            return receiver.peek(source, tag, ignore, action, context);
        } finally {
            leave();
        }
    }

    @Override
    public boolean receiveClaimed(Buffer buffer, long offset, long length, Object context) {
        engine.lock();
        try {
            checkOpen();
            return receiver.receiveClaimed(stage(buffer, offset, length, true), context);
        } finally {
            leave();
        }
    }

    @Override
    public boolean discardClaimed(Object context) {
        engine.lock();
        try {
            checkOpen();
            return receiver.discardClaimed(context);
        } finally {
            leave();
        }
    }

    @Override
    public boolean cancel(Object context) {
        engine.lock();
        try {
            checkOpen();
            return receiver.cancel(context);
        } finally {
            leave();
        }
    }

    @Override
    public boolean write(
            Peer peer,
            Buffer buffer,
            long offset,
            long length,
            RemoteRegion region,
            long regionOffset,
            TransmitFlags flags,
            long data,
            @Nullable Object context) {
        engine.lock();
        try {
            checkOpen();
            return transmitter.access(
                    Completion.Kind.WRITE,
                    peer,
                    stage(buffer, offset, length, false),
                    region,
                    regionOffset,
                    flags,
                    data,
                    context);
        } finally {
            leave();
        }
    }

    @Override
    public boolean write(
            Peer peer,
            List<Span> spans,
            RemoteRegion region,
            long regionOffset,
            TransmitFlags flags,
            long data,
            @Nullable Object context) {
        engine.lock();
        try {
            checkOpen();
            return transmitter.access(
                    Completion.Kind.WRITE, peer, stage(spans, false), region, regionOffset, flags, data, context);
        } finally {
            leave();
        }
    }

    @Override
    public boolean injectWrite(
            Peer peer, Buffer buffer, long offset, long length, RemoteRegion region, long regionOffset) {
        engine.lock();
        try {
            checkOpen();
            return transmitter.injectWrite(peer, stage(buffer, offset, length, false), region, regionOffset);
        } finally {
            leave();
        }
    }

    @Override
    public boolean read(
            Peer peer,
            Buffer buffer,
            long offset,
            long length,
            RemoteRegion region,
            long regionOffset,
            TransmitFlags flags,
            @Nullable Object context) {
        engine.lock();
        try {
            checkOpen();
            return transmitter.access(
                    Completion.Kind.READ,
                    peer,
                    stage(buffer, offset, length, true),
                    region,
                    regionOffset,
                    flags,
                    0,
                    context);
        } finally {
            leave();
        }
    }

    @Override
    public boolean read(
            Peer peer,
            List<Span> spans,
            RemoteRegion region,
            long regionOffset,
            TransmitFlags flags,
            @Nullable Object context) {
        engine.lock();
        try {
            checkOpen();
            return transmitter.access(
                    Completion.Kind.READ, peer, stage(spans, true), region, regionOffset, flags, 0, context);
        } finally {
            leave();
        }
    }

    @Override
    public boolean atomic(
            Peer peer,
            AtomicOp op,
            Datatype type,
            Span operand,
            RemoteRegion region,
            long regionOffset,
            TransmitFlags flags,
            @Nullable Object context) {
        if (op == AtomicOp.READ) {
            throw new FabricException(ErrorCode.NOT_SUPPORTED, "FI_ATOMIC_READ has a result; use fetchAtomic");
        }
        return startAtomic(
                peer,
                Transmitter.arithmetic(op, op.code(), type),
                operand,
                null,
                null,
                region,
                regionOffset,
                flags,
                context);
    }

    @Override
    public boolean fetchAtomic(
            Peer peer,
            AtomicOp op,
            Datatype type,
            Span operand,
            Span result,
            RemoteRegion region,
            long regionOffset,
            TransmitFlags flags,
            @Nullable Object context) {
        Atomic atomic = Transmitter.arithmetic(op, op.code(), type);
        return startAtomic(peer, atomic, operand, null, requireNonNull(result), region, regionOffset, flags, context);
    }

    @Override
    public boolean compareAtomic(
            Peer peer,
            CompareOp op,
            Datatype type,
            Span operand,
            Span compare,
            Span result,
            RemoteRegion region,
            long regionOffset,
            TransmitFlags flags,
            @Nullable Object context) {
        Atomic atomic = Transmitter.arithmetic(op, op.code(), type);
        return startAtomic(
                peer,
                atomic,
                operand,
                requireNonNull(compare),
                requireNonNull(result),
                region,
                regionOffset,
                flags,
                context);
    }

    @Override
    public Map<String, Long> statistics() {
        engine.lock();
        try {
            return host.statistics();
        } finally {
            engine.unlock();
        }
    }

    @Override
    public String toString() {
        return "endpoint " + address();
    }

    @Override
    protected boolean isFlushed() {
        return host.paths.isFlushed();
    }

    @Override
    protected void release(String reason) {
        host.close(Failure.canceled(reason));
    }

    boolean hasEnded() {
        return isReleased();
    }

    private boolean injectMessage(
            Peer peer, boolean tagged, long tag, Buffer buffer, long offset, long length, boolean hasData, long data) {
        engine.lock();
        try {
            checkOpen();
            return transmitter.inject(peer, tagged, tag, buffer, offset, length, hasData, data);
        } finally {
            engine.wakeWaiters();
            engine.unlock();
        }
    }

    private boolean startAtomic(
            Peer peer,
            Atomic atomic,
            Span operand,
            @Nullable Span compare,
            @Nullable Span result,
            RemoteRegion region,
            long regionOffset,
            TransmitFlags flags,
            @Nullable Object context) {
        engine.lock();
        try {
            checkOpen();
            return transmitter.atomic(peer, atomic, operand, compare, result, region, regionOffset, flags, context);
        } finally {
            leave();
        }
    }

    private Payload stage(Buffer buffer, long offset, long length, boolean write) {
        return staged.set(gate.admit(buffer, offset, length, write), offset, length);
    }

    private Payload stage(List<Span> spans, ReceiveFlags flags) {
        if (flags.has(ReceiveFlag.MULTI_RECV)) {
            throw new FabricException(ErrorCode.BAD_FLAGS, "FI_MULTI_RECV takes one buffer, not a list of spans");
        }
        return stage(spans, true);
    }

    private Payload stage(List<Span> spans, boolean write) {
        if (spans.size() > info.spanLimit()) {
            throw FabricException.invalid(
                    "%d spans are more than the %d that one operation can have", spans.size(), info.spanLimit());
        }
        return staged.set(spans, gate, write);
    }

    /** Any call may end an operation or give a transport work, so a sleeping waiter must look again. */
    private void leave() {
        staged.clear();
        engine.wakeWaiters();
        engine.unlock();
    }
}
