package org.fabric.util.endpoint.front;

import static java.util.Objects.requireNonNull;

import java.util.List;
import java.util.function.Function;
import java.util.function.Predicate;
import org.fabric.api.Address;
import org.fabric.api.AtomicOp;
import org.fabric.api.Buffer;
import org.fabric.api.CompareOp;
import org.fabric.api.Completion;
import org.fabric.api.Datatype;
import org.fabric.api.Endpoint;
import org.fabric.api.ErrorCode;
import org.fabric.api.MsgEndpoint;
import org.fabric.api.Peer;
import org.fabric.api.ReceiveFlags;
import org.fabric.api.RemoteRegion;
import org.fabric.api.Span;
import org.fabric.api.TransmitFlags;
import org.fabric.util.endpoint.ConnectionHost;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Transport;
import org.fabric.util.endpoint.operation.Bindings;
import org.fabric.util.endpoint.source.SourceState;
import org.fabric.util.endpoint.transmit.Transmitter;
import org.fabric.util.memory.Atomic;
import org.fabric.util.progress.Engine;
import org.fabric.util.progress.Timer;
import org.fabric.util.queue.ToolkitEventQueue;
import org.jspecify.annotations.Nullable;

/** The front of a connected endpoint: an unconnected one whose address vector is its own, and holds the other end. */
public final class ToolkitMsgEndpoint extends ToolkitEndpoint implements MsgEndpoint {
    private final Peer peer;
    private final Connection connection;
    private final Predicate<Endpoint> sharesDomain;
    private final StallMeter stall;
    private final Timer timer = new ShutdownTimer();

    /** The end that a shutdown has begun and will report, while it lingers in the application's polls. */
    private @Nullable Failure shuttingDown;

    private ToolkitMsgEndpoint(
            Engine engine,
            Bindings bindings,
            ToolkitEventQueue events,
            Address remote,
            Predicate<Endpoint> sharesDomain) {
        super(engine, bindings);
        this.sharesDomain = sharesDomain;
        stall = new StallMeter(host);
        peer = bindings.vector().insert(remote);
        connection = new Connection(this, host, events, peer.address().withoutSecret());
    }

    /**
     * Opens an endpoint on a new transport, which starts to connect or accept. The engine's lock must be held.
     *
     * @param sharesDomain says whether the domain has other endpoints to serve, which this one must not hold up
     */
    public static ToolkitMsgEndpoint open(
            Engine engine,
            Bindings bindings,
            ToolkitEventQueue events,
            Address remote,
            Predicate<Endpoint> sharesDomain,
            Function<ConnectionHost, Transport> factory) {
        ToolkitMsgEndpoint endpoint = new ToolkitMsgEndpoint(engine, bindings, events, remote, sharesDomain);
        endpoint.start(host -> factory.apply(endpoint.connection));
        endpoint.dependOn(events);
        endpoint.connection.startClock();
        engine.addTimer(endpoint.timer);
        return endpoint;
    }

    @Override
    public Peer peer() {
        return peer;
    }

    @Override
    public boolean send(
            Buffer buffer, long offset, long length, TransmitFlags flags, long data, @Nullable Object context) {
        return sendMessage(peer, false, 0, buffer, offset, length, flags, data, context);
    }

    @Override
    public boolean send(List<Span> spans, TransmitFlags flags, long data, @Nullable Object context) {
        return sendMessage(peer, false, 0, spans, flags, data, context);
    }

    @Override
    public boolean inject(Buffer buffer, long offset, long length) {
        return injectMessage(peer, false, 0, buffer, offset, length, false, 0);
    }

    @Override
    public boolean inject(Buffer buffer, long offset, long length, long data) {
        return injectMessage(peer, false, 0, buffer, offset, length, true, data);
    }

    @Override
    public boolean receive(Buffer buffer, long offset, long length, ReceiveFlags flags, @Nullable Object context) {
        return receiveMessage(peer, false, 0, 0, buffer, offset, length, flags, context);
    }

    @Override
    public boolean receive(List<Span> spans, ReceiveFlags flags, @Nullable Object context) {
        return receiveMessage(peer, false, 0, 0, spans, flags, context);
    }

    @Override
    public boolean write(
            Buffer buffer,
            long offset,
            long length,
            RemoteRegion region,
            long regionOffset,
            TransmitFlags flags,
            long data,
            @Nullable Object context) {
        return access(Completion.Kind.WRITE, peer, buffer, offset, length, region, regionOffset, flags, data, context);
    }

    @Override
    public boolean write(
            List<Span> spans,
            RemoteRegion region,
            long regionOffset,
            TransmitFlags flags,
            long data,
            @Nullable Object context) {
        return access(Completion.Kind.WRITE, peer, spans, region, regionOffset, flags, data, context);
    }

    @Override
    public boolean injectWrite(Buffer buffer, long offset, long length, RemoteRegion region, long regionOffset) {
        return injectAccess(peer, buffer, offset, length, region, regionOffset);
    }

    @Override
    public boolean read(
            Buffer buffer,
            long offset,
            long length,
            RemoteRegion region,
            long regionOffset,
            TransmitFlags flags,
            @Nullable Object context) {
        return access(Completion.Kind.READ, peer, buffer, offset, length, region, regionOffset, flags, 0, context);
    }

    @Override
    public boolean read(
            List<Span> spans, RemoteRegion region, long regionOffset, TransmitFlags flags, @Nullable Object context) {
        return access(Completion.Kind.READ, peer, spans, region, regionOffset, flags, 0, context);
    }

    @Override
    public boolean atomic(
            AtomicOp op,
            Datatype type,
            Span operand,
            RemoteRegion region,
            long regionOffset,
            TransmitFlags flags,
            @Nullable Object context) {
        return startAtomic(
                peer, Transmitter.plain(op, type), operand, null, null, region, regionOffset, flags, context);
    }

    @Override
    public boolean fetchAtomic(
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
    public void shutdown() {
        engine.lock();
        try {
            checkOpen();
            Failure why = new Failure(ErrorCode.SHUT_DOWN, "the connection to " + peer + " was shut down by this side");
            if (sharesDomain.test(this)) {
                beginShutdown(why);
                return;
            }
            linger();
            if (!isReleased()) {
                connection.disconnect(why);
            }
        } finally {
            leave();
        }
    }

    @Override
    public void abort() {
        engine.lock();
        try {
            checkOpen();
            shuttingDown = null;
            connection.disconnect(new Failure(
                    ErrorCode.CONNECTION_ABORTED, "the connection to " + peer + " was aborted by this side"));
        } finally {
            leave();
        }
    }

    @Override
    protected long usedLingerNanos() {
        if (isReleased() || !sharesDomain.test(this)) {
            return 0;
        }
        stall.sample(engine.clock().nanoTime());
        return stall.usedNanos();
    }

    @Override
    protected void release(String reason) {
        engine.removeTimer(timer);
        connection.stopClock();
        super.release(reason);
        host.vector().close(reason);
    }

    private void beginShutdown(Failure why) {
        shuttingDown = why;
        ((SourceState) connection.source()).closeToTransmits(why);
        stall.sample(engine.clock().nanoTime());
        stall.beginLinger();
        finishShutdownIfDue();
    }

    private boolean isShutdownDue() {
        return shuttingDown != null && (stall.hasRunOut() || host.paths.isFlushed());
    }

    private boolean finishShutdownIfDue() {
        boolean due = isShutdownDue();
        if (due) {
            connection.disconnect(requireNonNull(shuttingDown));
            shuttingDown = null;
        }
        return due;
    }

    /** Samples how the peer takes what waits for it, and ends a shutdown when it has taken all or has stalled. */
    private final class ShutdownTimer implements Timer {
        @Override
        public long nanosLeft(long nanoTime) {
            return isShutdownDue() ? 0 : stall.nanosLeft(nanoTime);
        }

        @Override
        public int tick(long nanoTime) {
            stall.tick(nanoTime);
            return finishShutdownIfDue() ? 1 : 0;
        }
    }
}
