package org.fabric.prov.verbs.device;

import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import org.fabric.api.Address;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.libc.Errno;
import org.fabric.util.progress.Driver;
import org.fabric.util.verbs.Abi;
import org.fabric.util.verbs.Abi.IbvQpAttr;
import org.fabric.util.verbs.Native;
import org.jspecify.annotations.Nullable;

/**
 * A reliable connection: an rdma_cm id and its queue pair. Receives can be posted from the start, and all else once it
 * is established.
 *
 * <p>However it ends, it first stops the pair and reports the requests that had succeeded. So no message that the
 * device has acknowledged is lost, and the first cause is known before any flushed request has to name it.
 */
public final class Connection implements AutoCloseable {
    /** The reasons of a rejection, as the InfiniBand specification numbers them. */
    private static final int NOBODY_LISTENS = 8;

    private static final int BY_APPLICATION = 28;

    /** The most reads at once that the handshake can ask for. */
    private static final int MAX_READS = 255;

    /** Twice the device's 8 tries, each of 4.096 microseconds times a power of two. */
    private static final long PATIENCE_UNIT_NANOS = 2 * 8 * 4096;

    private static final byte[] NO_DATA = {};

    private final Adapter adapter;
    private final CmId id;
    private final Address local;
    private final Address remote;
    private final RemoteAccess access;
    private final Listener listener;
    private final QueuePair pair;
    private byte[] frame = NO_DATA;
    private int ackTimeout;

    private boolean canRead;
    private boolean probing;
    private long probeDueNanos;
    private boolean dialed;
    private boolean established;
    private boolean ending;
    private boolean closed;

    // The signs of the end come in any order. A failed request says most, and then an asynchronous event.
    private @Nullable Failure cause;
    private @Nullable Failure alarm;

    /** Hears of the connection, from the engine's progress alone. It may post and close, and must not throw. */
    public interface Listener {
        /** Comes before any completion. The side that connected gets the private data of the acceptance. */
        void established(byte[] data);

        /** As {@link QueuePair.Listener#transmitted}. */
        void transmitted(int id);

        void received(int id, Arrival arrival);

        /** Reports the request that broke the connection, and asks for the cause that {@link #ended} will give. */
        Failure failed(int id, boolean receive, DeviceError error);

        /** The peer has turned the request down, and the connection is closed. */
        void rejected(byte[] data);

        /** The connection or the attempt is over, and closed. Requests that have not been reported will not be. */
        void ended(Failure why);
    }

    /** Takes the id over, unless this throws. */
    Connection(
            Adapter adapter, CmId id, Address remote, QueuePair.Shape shape, RemoteAccess access, Listener listener) {
        this.access = access;
        this.adapter = adapter;
        this.id = id;
        this.remote = remote;
        this.listener = listener;
        local = id.local();
        pair = openSibling(shape, new Requests());
        id.handler = this::handle;
        attempt(() -> move(pair, Abi.IBV_QPS_INIT, 0));
        if (ending) {
            // A pair that was never started would refuse the owner's receives.
            pair.stop();
        }
    }

    public Address local() {
        return local;
    }

    public Address remote() {
        return remote;
    }

    public QueuePair pair() {
        return pair;
    }

    /** Returns whether it is over, or about to say so. What is posted then is flushed. */
    public boolean isEnding() {
        return ending;
    }

    /** Returns whether the peer of this established connection has agreed to serve reads. */
    public boolean canRead() {
        return canRead;
    }

    /** Starts to connect, if this is from {@link Adapter#dial}. Only the listener hears of a failure. */
    public void connect(byte[] data) {
        frame = PrivateData.frame(data);
        dialed = true;
        attempt(() -> id.resolveAddress(remote, adapter.connectMillis()));
    }

    /** Accepts, if this is from {@link Adapter#answer}. Only the listener hears of a failure. */
    public void accept(byte[] data) {
        frame = PrivateData.frame(data);
        attempt(() -> {
            move(pair, Abi.IBV_QPS_INIT, 0);
            int served = Byte.toUnsignedInt(move(pair, Abi.IBV_QPS_RTR, 0).get(IbvQpAttr.MAX_DEST_RD_ATOMIC));
            int started = Byte.toUnsignedInt(move(pair, Abi.IBV_QPS_RTS, 0).get(IbvQpAttr.MAX_RD_ATOMIC));
            id.accept(pair.number(), started, served, frame);
        });
    }

    /** Opens another reliable pair, whose errors leave the connection alone. The caller closes it. */
    public QueuePair openSibling(QueuePair.Shape shape, QueuePair.Listener requests) {
        return new QueuePair(adapter, adapter.memory(access), Abi.IBV_QPT_RC, shape, requests);
    }

    /** Readies a sibling to talk to one of the peer's, on the path of this established connection. */
    public void join(QueuePair sibling, int remoteNumber) {
        move(sibling, Abi.IBV_QPS_INIT, 0);
        move(sibling, Abi.IBV_QPS_RTR, remoteNumber);
        move(sibling, Abi.IBV_QPS_RTS, 0);
    }

    /**
     * Posts an access of no bytes, which the peer's process never sees, to an empty send queue. Nothing can hold that up,
     * so the connection ends if it stays unanswered. Hardware sees to that itself, but Soft-RoCE would retry for ever.
     */
    public void probe(int request) {
        // A peer that serves no reads takes writes.
        if (canRead) {
            pair.read(request, 0, 0);
        } else {
            pair.write(request, 0, 0);
        }
        expectAnswer();
    }

    /** Takes the oldest pending request for a probe. It must be short, and need no receive that the peer has yet to post. */
    public void expectAnswer() {
        if (!probing && ackTimeout != 0) {
            probing = true;
            probeDueNanos = System.nanoTime() + (PATIENCE_UNIT_NANOS << ackTimeout);
            adapter.chores.watch(this);
        }
    }

    /** Ends the connection at the next progress, as if it had broken. */
    public void abort(Failure why) {
        endSoon(() -> listener.ended(cause != null ? cause : Objects.requireNonNullElse(alarm, why)));
    }

    /** Reports the requests that have ended by now, unless called from a listener, and closes. */
    public void shutDown() {
        ending = true;
        pair.halt();
        close();
    }

    /** Closes at once, and the listener hears nothing more. The peer learns that it was disconnected or rejected. */
    @Override
    public void close() {
        ending = true;
        closed = true;
        pair.close();
        id.close();
    }

    /** Returns the nanoseconds that its probe has left, or {@link Driver#FOREVER} once there is none to wait for. */
    long probeNanosLeft(long nanoTime) {
        return probing && !ending ? Math.max(0, probeDueNanos - nanoTime) : Driver.FOREVER;
    }

    void probeOverdue() {
        // The answer may be waiting, as where the application has not polled.
        adapter.completions.drain();
        if (probeNanosLeft(System.nanoTime()) == 0) {
            long millis = TimeUnit.NANOSECONDS.toMillis(PATIENCE_UNIT_NANOS << ackTimeout);
            abort(Failure.disconnected(remote, "has not answered a probe within " + millis + " ms"));
        }
    }

    private void handle(CmEvent event) {
        switch (event.kind) {
            case Cma.RDMA_CM_EVENT_ADDR_RESOLVED -> attempt(() -> id.resolveRoute(adapter.connectMillis()));
            case Cma.RDMA_CM_EVENT_ROUTE_RESOLVED ->
                attempt(() -> id.connect(pair.number(), readsStarted(), readsServed(), frame));
            case Cma.RDMA_CM_EVENT_CONNECT_RESPONSE -> accepted(PrivateData.unframe(event.frame));
            case Cma.RDMA_CM_EVENT_ESTABLISHED -> establish(NO_DATA);
            case Cma.RDMA_CM_EVENT_REJECTED -> rejected(event);
            case Cma.RDMA_CM_EVENT_DISCONNECTED ->
                abort(pair.isStopped() ? stopped() : Failure.disconnected(remote, "has shut down, closed or died"));
            case Cma.RDMA_CM_EVENT_ADDR_ERROR -> unreachable("its address cannot be resolved", event);
            case Cma.RDMA_CM_EVENT_ROUTE_ERROR -> unreachable("the fabric has no path to it", event);
            case Cma.RDMA_CM_EVENT_UNREACHABLE, Cma.RDMA_CM_EVENT_CONNECT_ERROR ->
                unreachable("its connection manager does not answer", event);
            case Cma.RDMA_CM_EVENT_DEVICE_REMOVAL ->
                abort(new Failure(ErrorCode.NO_DEVICE, "the device " + adapter.device + " was removed"));
            default -> {}
        }
    }

    private void accepted(byte @Nullable [] data) {
        if (data == null) {
            abort(new Failure(ErrorCode.PROTOCOL_ERROR, remote + " accepted with private data that is malformed"));
            return;
        }
        attempt(() -> {
            join(pair, 0);
            id.establish();
        });
        if (!ending) {
            establish(data);
        }
    }

    private void establish(byte[] data) {
        if (!established) {
            established = true;
            listener.established(data);
        }
    }

    private void rejected(CmEvent event) {
        if (!dialed || established) {
            abort(new Failure(ErrorCode.CONNECTION_ABORTED, remote + " gave the connection up before it stood"));
        } else if (event.status == BY_APPLICATION) {
            byte[] data = PrivateData.unframe(event.frame);
            endSoon(() -> listener.rejected(data == null ? NO_DATA : data));
        } else {
            String reason = event.status == NOBODY_LISTENS
                    ? "nobody listens at " + remote
                    : "the connection manager of " + remote + " gives reason " + event.status;
            abort(new Failure(ErrorCode.CONNECTION_REFUSED, "connection refused: " + reason));
        }
    }

    private void unreachable(String reason, CmEvent event) {
        abort(new Failure(
                ErrorCode.HOST_UNREACHABLE,
                "%s is unreachable from %s on %s: %s (%s)"
                        .formatted(remote, local, adapter.device, reason, Errno.text(Math.abs(event.status)))));
    }

    private Failure stopped() {
        return Alarms.unexplained(adapter.device.name(), remote);
    }

    private void attempt(Runnable step) {
        try {
            if (!ending) {
                step.run();
            }
        } catch (FabricException e) {
            // The kernel calls every step invalid once the peer has withdrawn.
            boolean withdrawn = e.code() == ErrorCode.INVALID_ARGUMENT;
            abort(new Failure(
                    withdrawn ? ErrorCode.CONNECTION_ABORTED : e.code(),
                    "no connection from " + local + " to " + remote + (withdrawn ? ", which may have given up: " : ": ")
                            + e.getMessage()));
        }
    }

    private void endSoon(Runnable report) {
        if (!ending) {
            ending = true;
            adapter.chores.later(() -> {
                adapter.alarms.dispatch();
                pair.halt();
                if (!closed) {
                    close();
                    report.run();
                }
            });
        }
    }

    /** The path gives the MTU, the GID and the time-outs. The read depths are the lesser of the two devices'. */
    private ByteBuffer move(QueuePair target, int state, int remoteNumber) {
        ByteBuffer struct = Native.struct().putInt(IbvQpAttr.QP_STATE, state);
        int mask = id.attributes(struct);
        limit(struct, IbvQpAttr.MAX_RD_ATOMIC, readsStarted());
        limit(struct, IbvQpAttr.MAX_DEST_RD_ATOMIC, readsServed());
        struct.put(IbvQpAttr.MIN_RNR_TIMER, (byte) adapter.settings.notReadyTimer());
        if (adapter.settings.ackTimeout() != 0) {
            struct.put(IbvQpAttr.TIMEOUT, (byte) adapter.settings.ackTimeout());
        }
        struct.putInt(IbvQpAttr.QP_ACCESS_FLAGS, access.pairFlags());
        if (remoteNumber != 0) {
            struct.putInt(IbvQpAttr.DEST_QP_NUM, remoteNumber);
        }
        if (state == Abi.IBV_QPS_RTS) {
            ackTimeout = struct.get(IbvQpAttr.TIMEOUT);
            canRead = struct.get(IbvQpAttr.MAX_RD_ATOMIC) != 0;
        }
        target.modify(struct, mask);
        return struct;
    }

    private static void limit(ByteBuffer struct, int member, int most) {
        struct.put(member, (byte) Math.min(Byte.toUnsignedInt(struct.get(member)), most));
    }

    private int readsStarted() {
        return Math.min(MAX_READS, adapter.device.attributes().pairs().readsStarted());
    }

    /** Serving none tells the peer to probe by writes. */
    private int readsServed() {
        return access.pairsServeReads()
                ? Math.min(MAX_READS, adapter.device.attributes().pairs().readsServed())
                : 0;
    }

    /** Passes on what succeeds, and ends the connection at the first failure. */
    private final class Requests implements QueuePair.Listener {
        @Override
        public void transmitted(int request) {
            probing = false;
            listener.transmitted(request);
        }

        @Override
        public void received(int request, Arrival arrival) {
            if (isConfirmed()) {
                listener.received(request, arrival);
            }
        }

        @Override
        public void failed(int request, boolean receive, DeviceError error) {
            if (cause == null && !error.isFlush() && isConfirmed()) {
                cause = listener.failed(request, receive, error);
            }
            if (!ending) {
                abort(stopped());
            }
        }

        @Override
        public void broke(Failure why) {
            if (alarm == null) {
                alarm = new Failure(why.code(), "the connection to " + remote + " broke: " + why.message());
            }
            abort(why);
        }

        /** A peer's first message can overtake its confirmation, and then stands for it. */
        private boolean isConfirmed() {
            establish(NO_DATA);
            return !closed;
        }
    }
}
