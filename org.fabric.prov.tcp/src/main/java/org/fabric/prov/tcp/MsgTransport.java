package org.fabric.prov.tcp;

import java.util.function.ObjLongConsumer;
import org.fabric.api.Address;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.prov.tcp.connect.Dialer;
import org.fabric.prov.tcp.connect.IncomingRequest;
import org.fabric.prov.tcp.protocol.Connection;
import org.fabric.prov.tcp.protocol.ConnectionFactory;
import org.fabric.prov.tcp.stream.SocketStreams;
import org.fabric.prov.tcp.wire.Dialect;
import org.fabric.prov.tcp.wire.Handshake;
import org.fabric.util.endpoint.ConnectionHost;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.Route;
import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.Transport;
import org.fabric.util.libc.Errno;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.transfer.Violation;
import org.jspecify.annotations.Nullable;

/** A connected endpoint. It has one peer, and is its own route to that peer. */
final class MsgTransport implements Transport, Route, Dialer.Outcome, Connection.Owner {
    private final ConnectionHost host;
    private final SocketStreams streams;
    private final ConnectionFactory connections;
    private final Address address;

    /** Sends the request or the acceptance. */
    private final Runnable starter;

    private @Nullable Dialer dialer;
    private @Nullable Connection connection;

    /** Starts to connect to the host's source. */
    MsgTransport(
            ConnectionHost host,
            SocketStreams streams,
            ConnectionFactory connections,
            Dialer.Factory dialers,
            Address from,
            byte[] data) {
        this.host = host;
        this.streams = streams;
        this.connections = connections;
        dialer = dialers.dial(from, host.source().address(), Handshake.request(0, data), this);
        address = dialer.localAddress().orElse(from);
        starter = dialer::start;
    }

    /** Prepares to accept a request. */
    MsgTransport(
            ConnectionHost host,
            SocketStreams streams,
            ConnectionFactory connections,
            IncomingRequest request,
            byte[] data) {
        this.host = host;
        this.streams = streams;
        this.connections = connections;
        address = request.localAddress();
        starter = () -> open(request.accept(0, data), request.handshake(), new byte[0]);
    }

    @Override
    public Address address() {
        return address;
    }

    @Override
    public void start() {
        starter.run();
    }

    @Override
    public boolean reaches(Address other) {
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
        return connection != null && connection.inject(tagged, tag, hasData, data, buffer, offset, length);
    }

    @Override
    public boolean post(Operation operation) {
        if (connection == null) {
            return false;
        }
        connection.post(operation);
        return true;
    }

    /** The domain's poller moves the bytes. */
    @Override
    public int progress() {
        return 0;
    }

    @Override
    public long prepareToSleep() {
        return FOREVER;
    }

    @Override
    public boolean isFlushed() {
        return connection == null || connection.isFlushed();
    }

    @Override
    public long drained() {
        return connection == null ? 0 : connection.drained();
    }

    @Override
    public void statistics(ObjLongConsumer<String> sink) {
        connections.statistics(sink);
    }

    @Override
    public void close(Failure why) {
        if (dialer != null) {
            dialer.close();
        }
        closeConnection(why);
        connections.logTotals(address);
    }

    @Override
    public void accepted(int socket, Handshake answer) {
        open(socket, answer, answer.data());
    }

    @Override
    public void rejected(Handshake answer) {
        if (answer.isWrongType()) {
            ended(new Failure(
                    ErrorCode.CONNECTION_REFUSED,
                    "connection refused: " + host.source() + " is an unconnected endpoint (FI_EP_RDM), which only"
                            + " others of its type can reach"));
        } else {
            host.rejected(answer.data());
        }
    }

    @Override
    public void broke(int errno) {
        // A listener that closes resets the requests that it has not read yet, which is a refusal too.
        boolean reset = errno == Errno.ECONNRESET || errno == Errno.EPIPE;
        FabricException cause = Errno.exception(errno, "connect to " + host.source());
        ended(new Failure(reset ? ErrorCode.CONNECTION_REFUSED : cause.code(), String.valueOf(cause.getMessage())));
    }

    @Override
    public void violated(Violation violation) {
        ended(connections.violated(host.source(), violation));
    }

    @Override
    public Failure gone(String detail) {
        return Failure.disconnected(host.source().address(), detail);
    }

    @Override
    public void ended(Failure why) {
        closeConnection(why);
        host.ended(why);
    }

    private void open(int socket, Handshake peer, byte[] data) {
        Dialect dialect = Dialect.of(peer, false);
        connection =
                connections.open(streams.open(socket, dialect), dialect, connections.newQueue(host.source()), this);
        host.established(data);
    }

    private void closeConnection(Failure why) {
        if (connection != null) {
            connection.close(why);
            connection = null;
        }
    }
}
