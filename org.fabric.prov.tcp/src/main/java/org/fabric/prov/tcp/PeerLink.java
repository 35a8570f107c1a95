package org.fabric.prov.tcp;

import org.fabric.api.ErrorCode;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.Source;
import org.fabric.util.inet.Interface;
import org.fabric.util.inet.SocketAddresses;
import org.fabric.util.libc.Errno;
import org.fabric.util.libc.Libc;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.mesh.Link;
import org.fabric.util.mesh.Mesh;
import org.fabric.util.transfer.Violation;
import org.jspecify.annotations.Nullable;

/** An unconnected endpoint's route to one peer. */
final class PeerLink extends Link implements Dialer.Outcome, Connection.Owner {
    /** A crowded listener drops silent callers, so an attempt that breaks is worth repeating. */
    private static final int MAX_RESETS = 3;

    private final Mesh<PeerLink> mesh;
    private final Hub hub;
    private final Interface on;
    private final Connection connection;
    private @Nullable Dialer dialer;
    private int resets;

    PeerLink(Mesh<PeerLink> mesh, Source source, Hub hub, Interface on) {
        super(mesh, source);
        this.mesh = mesh;
        this.hub = hub;
        this.on = on;
        connection = new Connection(hub, source, this);
    }

    @Override
    public boolean inject(
            boolean tagged, long tag, boolean hasData, long data, HostBuffer buffer, long offset, int length) {
        return connection.outbox.inject(tagged, tag, hasData, data, buffer, offset, length);
    }

    @Override
    public boolean post(Operation operation) {
        connection.outbox.post(operation);
        return true;
    }

    boolean isFlushed() {
        return connection.isFlushed();
    }

    long drained() {
        return connection.drained();
    }

    void accept(Caller caller, Introduction peer) {
        open(caller.accept(token(), peer.answer(token(), credentials())), caller.request, peer);
    }

    @Override
    protected void dial() {
        byte[] introduction = Introduction.request(SocketAddresses.port(hub.host.address()), token(), credentials());
        dialer = new Dialer(
                hub.host.engine(),
                on.toNative(callingAddress(on.address())),
                on.toNative(SocketAddresses.checked(source().address())),
                new Greeting(Greeting.REQUEST, true, token(), introduction),
                this);
        dialer.start();
    }

    @Override
    protected void hangUp() {
        if (dialer != null) {
            dialer.close();
            dialer = null;
        }
    }

    @Override
    protected boolean isUnanswered() {
        return dialer != null && !dialer.isConnected();
    }

    /** The end of a predecessor that has closed or died is in its socket. Keep-alive finds one whose host has restarted. */
    @Override
    protected void challenged() {
        connection.drain();
        connection.makeWay();
    }

    @Override
    protected void inserting() {
        if (connection.isDoomed()) {
            connection.makeWay();
        }
    }

    @Override
    protected void release(Failure why) {
        hangUp();
        connection.close(why);
    }

    @Override
    public void requested(int socket) {
        hub.poller.watchdog.prepareToWait(socket);
        mesh.reached(this);
    }

    @Override
    public void accepted(int socket, Greeting answer) {
        if (!Introduction.isIn(answer)) {
            Libc.close(socket);
            ended(wrongType());
            return;
        }
        Introduction peer = new Introduction(answer);
        if (mesh.accepted(this, peer.credentials)) {
            open(socket, answer, peer);
        } else {
            Libc.close(socket);
        }
    }

    @Override
    public void rejected(Greeting answer) {
        if (Introduction.isIn(answer)) {
            mesh.rejected(this, Introduction.reason(answer));
        } else {
            ended(wrongType());
        }
    }

    @Override
    public void broke(int errno) {
        if ((errno == Errno.ECONNRESET || errno == Errno.EPIPE) && ++resets <= MAX_RESETS) {
            mesh.deferred(this);
        } else {
            mesh.unreachable(this, gone("cannot be reached: " + Errno.text(errno)));
        }
    }

    @Override
    public void misunderstood(Violation violation) {
        ended(hub.violated(source(), violation));
    }

    @Override
    public Failure gone(String detail) {
        return Failure.peerGone(source().address(), detail);
    }

    @Override
    public void ended(Failure why) {
        mesh.fail(this, why);
    }

    private Failure wrongType() {
        return new Failure(
                ErrorCode.CONNECTION_REFUSED,
                "connection refused: " + source() + " is not an FI_EP_RDM endpoint of the tcp provider; it listens for"
                        + " connected endpoints (FI_EP_MSG), or uses tcp;ofi_rxm");
    }

    private void open(int socket, Greeting greeting, Introduction peer) {
        dialer = null;
        connection.open(socket, Dialect.of(greeting, peer.allowsRendezvous()));
        mesh.established(this, peer.token());
    }
}
