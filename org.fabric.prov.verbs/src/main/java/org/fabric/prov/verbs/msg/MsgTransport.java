package org.fabric.prov.verbs.msg;

import static java.util.Objects.requireNonNull;

import java.util.function.Consumer;
import java.util.function.ObjLongConsumer;
import org.fabric.api.Address;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.Info;
import org.fabric.prov.verbs.connect.Connection;
import org.fabric.prov.verbs.device.Adapter;
import org.fabric.prov.verbs.device.DeviceError;
import org.fabric.prov.verbs.device.QueuePair;
import org.fabric.prov.verbs.device.RemoteAccess;
import org.fabric.prov.verbs.device.WorkCompletion;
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

/** The transport of a connected endpoint, and its one route. The {@link Adapter} polls for it. */
public final class MsgTransport implements Transport, Route, Connection.Listener {
    private final ConnectionHost events;
    private final TransportHost host;
    private final Connection connection;
    private final Consumer<Connection> starter;
    private final QueuePair pair;
    private final WorkQueue transmits;
    private final WorkQueue receives;
    private final Requester requester;
    private final KeepAliveTimer keepAlive;
    private final Envelope envelope = new Envelope();
    private final RegistrationCache registrations;
    private @Nullable Failure closing;
    private long sent;
    private long received;
    private long probes;

    /** Prepares the connection, by dialling or by answering a request. */
    public interface Opener {
        Connection open(QueuePair.Shape shape, RemoteAccess access, Connection.Listener listener);
    }

    /** The starter connects or accepts, once the endpoint is ready for the outcome. */
    public MsgTransport(
            ConnectionHost events,
            BounceBuffers bounceBuffers,
            long probeNanos,
            Opener opener,
            Consumer<Connection> starter) {
        this.events = events;
        this.starter = starter;
        host = events.host();
        transmits = new WorkQueue(id -> new WorkRequest(id, bounceBuffers, this::abandoned));
        receives = new WorkQueue(id -> new WorkRequest(id, bounceBuffers, this::abandoned));
        keepAlive = new KeepAliveTimer(probeNanos);
        registrations = bounceBuffers.pinning.cache();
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
        WorkRequest work = transmits.next(WorkRequest.Kind.INJECT, length);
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
        WorkRequest.Kind kind = switch (operation.kind()) {
            case SEND -> WorkRequest.Kind.SEND;
            case WRITE -> WorkRequest.Kind.WRITE;
            case READ -> WorkRequest.Kind.READ;
            default -> WorkRequest.Kind.ATOMIC;
        };
        WorkRequest work = transmits.next(kind, operation.length());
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
        return isOnlyWaiting() ? keepAlive.nanosLeft(host.engine().clock().nanoTime()) : FOREVER;
    }

    @Override
    public int tick(long nanoTime) {
        if (isOnlyWaiting() && keepAlive.nanosLeft(nanoTime) == 0) {
            WorkRequest work = transmits.next(WorkRequest.Kind.PROBE, 0);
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
        return sent + (transmits.isEmpty() ? 0 : pair.packetsSent());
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
        events.established(data);
    }

    @Override
    public void transmitted(int id) {
        WorkRequest work = transmits.takeOldest();
        Operation operation = work.operation;
        if (operation != null && work.kind == WorkRequest.Kind.READ) {
            work.deliver(operation.payload(), work.length);
        } else if (operation != null && operation.fetches()) {
            work.deliver(operation.result(), work.length);
        }
        work.release();
        if (operation != null) {
            host.complete(operation);
        }
        sent++;
        keepAlive.heard();
        host.eased();
    }

    @Override
    public void received(int id, WorkCompletion completion) {
        WorkRequest work = receives.takeOldest();
        Operation receive = requireNonNull(work.operation);
        envelope.set(
                false,
                0,
                completion.hasImmediate(),
                Integer.toUnsignedLong(completion.immediate()),
                completion.length());
        if (!completion.isWrite()) {
            work.deliver(receive.payload(), (int) completion.length());
        }
        work.release();
        events.arrived(receive, envelope, completion.isWrite());
        received++;
        keepAlive.heard();
    }

    @Override
    public Failure failed(int id, boolean receive, DeviceError error) {
        WorkRequest work = (receive ? receives : transmits).take(id);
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
        return connection.isEstablished() && pair.sendRoom() > 0;
    }

    /** Returns whether only a probe can find a lost host. A pending transmit would find it too. */
    private boolean isOnlyWaiting() {
        return !receives.isEmpty() && transmits.isEmpty() && canTransmit();
    }

    /** No message is longer than the entry's limit, so the device need not be given more. */
    private void receive(Operation receive) {
        WorkRequest work = receives.next(
                WorkRequest.Kind.RECEIVE,
                Math.min(receive.payload().length(), host.info().maxMessageSize()));
        try {
            if (receive.payload().isOnDevice()) {
                work.sinkOnDevice(pair, receive.payload(), host.info().spanLimit());
            } else {
                work.sink(pair, receive.payload());
            }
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
     * Gives up an operation whose buffer was closed. The device cannot give one request back. So the whole connection ends
     * if the device uses that buffer, or if a message would otherwise be lost.
     */
    private void abandoned(WorkRequest work, Failure why) {
        if (work.isPinned() || work.kind == WorkRequest.Kind.RECEIVE) {
            ended(new Failure(
                    why.code(),
                    why.message() + " under " + work.describe(connection.remote()) + ", which ends the connection"));
        } else {
            host.fail(requireNonNull(work.operation), why);
            work.operation = null;
        }
    }

    private Failure unposted(WorkRequest work, FabricException e) {
        work.release();
        return new Failure(e.code(), work.describe(connection.remote()) + " failed: " + e.getMessage());
    }

    private void failAll(WorkQueue queue, Failure why) {
        while (!queue.isEmpty()) {
            fail(queue.takeOldest(), why);
        }
    }

    private void fail(WorkRequest work, Failure why) {
        Operation operation = work.release();
        if (operation != null) {
            host.fail(operation, why);
        } else if (work.kind == WorkRequest.Kind.INJECT) {
            host.fault(events.source(), why);
        }
    }
}
