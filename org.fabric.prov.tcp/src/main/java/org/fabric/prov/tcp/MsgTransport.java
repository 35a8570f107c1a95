package org.fabric.prov.tcp;

import java.util.function.ObjLongConsumer;
import org.fabric.api.Address;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.util.endpoint.ConnectionHost;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.Route;
import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.Transport;
import org.fabric.util.inet.Interface;
import org.fabric.util.inet.SocketAddresses;
import org.fabric.util.libc.Errno;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.transfer.Violation;
import org.jspecify.annotations.Nullable;

/** A connected endpoint, which is its own one route. */
final class MsgTransport implements Transport, Route, Dialer.Outcome, Connection.Owner {
    private final Hub hub;
    private final ConnectionHost host;
    private final Connection connection;
    private final Address address;
    private final Runnable starter;
    private @Nullable Dialer dialer;

    /** Starts to connect to the host's source. */
    MsgTransport(Hub hub, ConnectionHost host, Interface on, Address from, byte[] data) {
        this.hub = hub;
        this.host = host;
        connection = new Connection(hub, host.source(), this);
        dialer = new Dialer(
                hub.host.engine(),
                on.toNative(from),
                on.toNative(SocketAddresses.checked(host.source().address())),
                new Greeting(Greeting.REQUEST, true, 0, data),
                this);
        address = dialer.localAddress().orElse(from);
        starter = dialer::start;
    }

    /** Prepares to accept a request. */
    MsgTransport(Hub hub, ConnectionHost host, Caller caller, byte[] data) {
        this.hub = hub;
        this.host = host;
        connection = new Connection(hub, host.source(), this);
        address = caller.localAddress();
        starter = () -> open(caller.accept(0, data), caller.request, new byte[0]);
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
        return connection.isOpen() && connection.outbox.inject(tagged, tag, hasData, data, buffer, offset, length);
    }

    @Override
    public boolean post(Operation operation) {
        if (!connection.isOpen()) {
            return false;
        }
        connection.outbox.post(operation);
        return true;
    }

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
        return connection.isFlushed();
    }

    @Override
    public long drained() {
        return connection.drained();
    }

    @Override
    public void statistics(ObjLongConsumer<String> sink) {
        hub.statistics(sink);
    }

    @Override
    public void close(Failure why) {
        if (dialer != null) {
            dialer.close();
        }
        connection.close(why);
        hub.logTotals(address);
    }

    @Override
    public void accepted(int socket, Greeting answer) {
        open(socket, answer, answer.data);
    }

    @Override
    public void rejected(Greeting answer) {
        if (answer.extended) {
            ended(new Failure(
                    ErrorCode.CONNECTION_REFUSED,
                    "connection refused: " + host.source() + " is an unconnected endpoint (FI_EP_RDM), which only"
                            + " others of its type can reach"));
        } else {
            host.rejected(answer.data);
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
    public void misunderstood(Violation violation) {
        ended(hub.violated(host.source(), violation));
    }

    @Override
    public Failure gone(String detail) {
        return Failure.disconnected(host.source().address(), detail);
    }

    @Override
    public void ended(Failure why) {
        connection.close(why);
        host.ended(why);
    }

    private void open(int socket, Greeting peer, byte[] data) {
        connection.open(socket, Dialect.of(peer, false));
        host.established(data);
    }
}
