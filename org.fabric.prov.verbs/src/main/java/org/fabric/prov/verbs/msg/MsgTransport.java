package org.fabric.prov.verbs.msg;

import static java.util.Objects.requireNonNull;

import java.util.function.Consumer;
import java.util.function.ObjLongConsumer;
import org.fabric.api.Address;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.Info;
import org.fabric.prov.verbs.device.Adapter;
import org.fabric.prov.verbs.device.Arrival;
import org.fabric.prov.verbs.device.Connection;
import org.fabric.prov.verbs.device.DeviceError;
import org.fabric.prov.verbs.device.QueuePair;
import org.fabric.prov.verbs.device.RemoteAccess;
import org.fabric.prov.verbs.rxm.wire.Refusal;
import org.fabric.util.endpoint.ConnectionHost;
import org.fabric.util.endpoint.Envelope;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.Route;
import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.Transport;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.verbs.RegistrationCache;
import org.fabric.util.verbs.WorkStatus;
import org.jspecify.annotations.Nullable;

/** The transport of a connected endpoint, and its one route. The {@link Adapter} makes its progress. */
public final class MsgTransport implements Transport, Route, Connection.Listener {
    /** Up to this many bytes are copied, which costs less than finding their registration. */
    public static final int COPY_LIMIT = 1024;

    private final ConnectionHost events;
    private final TransportHost host;
    private final Connection connection;
    private final Consumer<Connection> starter;
    private final QueuePair pair;
    private final WorkQueue transmits;
    private final WorkQueue receives;
    private final Requester requester;
    private final Vigil vigil;
    private final Envelope envelope = new Envelope();
    private final RegistrationCache registrations;
    private @Nullable Failure closing;
    private boolean established;
    private long sent;
    private long received;
    private long probes;

    /** Dials or answers. */
    public interface Opener {
        Connection open(QueuePair.Shape shape, RemoteAccess access, Connection.Listener listener);
    }

    /** {@code starter} connects or accepts. */
    public MsgTransport(
            ConnectionHost events, Staging staging, long probeNanos, Opener opener, Consumer<Connection> starter) {
        this.events = events;
        this.starter = starter;
        host = events.host();
        transmits = new WorkQueue(id -> new Work(id, staging, this::abandoned));
        receives = new WorkQueue(id -> new Work(id, staging, this::abandoned));
        vigil = new Vigil(probeNanos);
        registrations = staging.lender.cache();
        Info info = host.info();
        connection = opener.open(
                new QueuePair.Shape(info.transmitQueueSize(), info.receiveQueueSize(), info.spanLimit()),
                RemoteAccess.of(info),
                this);

        pair = connection.pair();
        requester = new Requester(connection, transmits);
        events.postReceivesTo(this::receive);
    }

    @Override
    public Address address() {
        return connection.local();
    }

    @Override
    public void start() {
        starter.accept(connection);
    }

    @Override
    public boolean reaches(Address address) {
        return false;
    }

    @Override
    public Route route(Source source) {
        return this;
    }

    @Override
    public boolean connect() {
        return true;
    }

    @Override
    public boolean inject(
            boolean tagged, long tag, boolean hasData, long data, HostBuffer buffer, long offset, int length) {
        if (!canTransmit()) {
            return false;
        }
        Work work = transmits.next(Work.Kind.INJECT, length);
        try {
            requester.inject(work, hasData, data, buffer, offset);
        } catch (FabricException e) {
            host.fault(events.source(), unposted(work, e));
        }
        return true;
    }

    @Override
    public boolean post(Operation operation) {
        if (!canTransmit()) {
            return false;
        }
        Work.Kind kind = switch (operation.kind()) {
            case SEND -> Work.Kind.SEND;
            case WRITE -> Work.Kind.WRITE;
            case READ -> Work.Kind.READ;
            default -> Work.Kind.ATOMIC;
        };
        Work work = transmits.next(kind, operation.length());
        try {
            requester.post(work, operation);
        } catch (FabricException e) {
            host.fail(operation, unposted(work, e));
        }
        return true;
    }

    @Override
    public int progress() {
        return 0;
    }

    @Override
    public long prepareToSleep() {
        return isOnlyWaiting() ? vigil.remaining(System.nanoTime()) : FOREVER;
    }

    @Override
    public int tick(long nanoTime) {
        if (isOnlyWaiting() && vigil.remaining(nanoTime) == 0) {
            Work work = transmits.next(Work.Kind.PROBE, 0);
            try {
                requester.probe(work);

                probes++;
            } catch (FabricException e) {
                connection.abort(unposted(work, e));
            }
        }
        return 0;
    }

    @Override
    public boolean isFlushed() {
        return transmits.isEmpty();
    }

    /** One request may take longer than a close waits, so the packets of the pending ones count too. */
    @Override
    public long drained() {
        return sent + (established && !transmits.isEmpty() ? pair.packetsSent() : 0);
    }

    @Override
    public void statistics(ObjLongConsumer<String> sink) {
        sink.accept("verbs.requests.transmitted", sent);
        sink.accept("verbs.requests.received", received);
        sink.accept("verbs.probes", probes);
        registrations.statistics((name, value) -> sink.accept("verbs." + name, value));
        sink.accept("verbs.inline_size", pair.inlineBytes());
        sink.accept("verbs.queue_pair", pair.number());
    }

    @Override
    public void close(Failure why) {
        closing = why;
        connection.shutDown();
        failAll(transmits, why);
        failAll(receives, why);
    }

    @Override
    public void established(byte[] data) {
        established = true;
        events.established(data);
    }

    @Override
    public void transmitted(int id) {
        Work work = transmits.takeOldest();
        Operation operation = work.operation;
        if (operation != null && work.kind == Work.Kind.READ) {
            work.deliver(operation.payload(), work.length);
        } else if (operation != null && operation.fetches()) {
            work.deliver(operation.result(), work.length);
        }
        work.release();
        if (operation != null) {
            host.complete(operation);
        }
        sent++;
        vigil.heard();
        host.eased();
    }

    @Override
    public void received(int id, Arrival arrival) {
        Work work = receives.takeOldest();
        Operation receive = requireNonNull(work.operation);
        envelope.set(false, 0, arrival.hasImmediate(), Integer.toUnsignedLong(arrival.immediate()), arrival.length());
        if (!arrival.isWrite()) {
            work.deliver(receive.payload(), (int) arrival.length());
        }
        work.release();
        events.arrived(receive, envelope, arrival.isWrite());
        received++;
        vigil.heard();
    }

    @Override
    public Failure failed(int id, boolean receive, DeviceError error) {
        Work work = (receive ? receives : transmits).take(id);
        if (closing != null && error.status() == WorkStatus.LOCAL_PROTECTION) {
            // A buffer that is closed loses its keys a moment before the pair stops.
            fail(work, closing);
            return closing;
        }
        Failure cause = error.explain(work.describe(connection.remote()));
        if (receive && error.isOverrun()) {
            cause = new Failure(
                    ErrorCode.TRUNCATED, cause.message() + "; post a receive as long as the longest message");
        }
        fail(work, cause);
        return cause.code() == ErrorCode.PEER_GONE
                ? Failure.disconnected(connection.remote(), "does not answer: " + cause.message())
                : new Failure(ErrorCode.CONNECTION_ABORTED, "the connection broke when " + cause.message());
    }

    @Override
    public void rejected(byte[] data) {
        if (Refusal.of(data).orElse(null) == Refusal.UNCONNECTED) {
            String what = "connection refused: " + events.source() + " " + Refusal.UNCONNECTED.text();
            ended(new Failure(ErrorCode.CONNECTION_REFUSED, what));
        } else {
            close(events.rejected(data));
        }
    }

    @Override
    public void ended(Failure why) {
        close(why);
        events.ended(why);
    }

    private boolean canTransmit() {
        return established && pair.sendRoom() > 0 && !connection.isEnding();
    }

    /** A pending transmit is a probe already. */
    private boolean isOnlyWaiting() {
        return !receives.isEmpty() && transmits.isEmpty() && canTransmit();
    }

    /** No message is longer than the entry's limit, so the device need not be given more. */
    private void receive(Operation receive) {
        Work work = receives.next(
                Work.Kind.RECEIVE,
                Math.min(receive.payload().length(), host.info().maxMessageSize()));
        try {
            work.sink(pair, receive.payload());
            pair.receive(work.id);
        } catch (FabricException e) {
            host.fail(receive, unposted(work, e));
            return;
        }
        work.operation = receive;
        receive.carriedBy(work);
        receives.posted();
    }

    /**
     * The device cannot give one request back, so where it holds the memory, or a message would be lost, all must go.
     */
    private void abandoned(Work work, Failure why) {
        if (work.isPinned() || work.kind == Work.Kind.RECEIVE) {
            ended(new Failure(
                    why.code(),
                    why.message() + " under " + work.describe(connection.remote()) + ", which ends the connection"));
        } else {
            host.fail(requireNonNull(work.operation), why);
            work.operation = null;
        }
    }

    private Failure unposted(Work work, FabricException e) {
        work.release();
        return new Failure(e.code(), work.describe(connection.remote()) + " failed: " + e.getMessage());
    }

    private void failAll(WorkQueue queue, Failure why) {
        while (!queue.isEmpty()) {
            fail(queue.takeOldest(), why);
        }
    }

    private void fail(Work work, Failure why) {
        Operation operation = work.release();
        if (operation != null) {
            host.fail(operation, why);
        } else if (work.kind == Work.Kind.INJECT) {
            host.fault(events.source(), why);
        }
    }
}
