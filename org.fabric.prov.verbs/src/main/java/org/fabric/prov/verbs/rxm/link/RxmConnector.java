package org.fabric.prov.verbs.rxm.link;

import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.fabric.api.Address;
import org.fabric.prov.verbs.connect.CmListener;
import org.fabric.prov.verbs.connect.CmRequest;
import org.fabric.prov.verbs.connect.Connection;
import org.fabric.prov.verbs.connect.ConnectionManager;
import org.fabric.prov.verbs.connect.HostProbe;
import org.fabric.prov.verbs.device.QueuePair;
import org.fabric.prov.verbs.device.RemoteAccess;
import org.fabric.prov.verbs.rxm.wire.Handshake;
import org.fabric.prov.verbs.rxm.wire.Handshake.Feature;
import org.fabric.util.inet.Secrets;
import org.fabric.util.inet.SocketAddresses;

/** An endpoint's use of the connection manager: it listens, dials and answers, and says what to put in a handshake. */
public final class RxmConnector implements AutoCloseable {
    private final ConnectionManager manager;
    private final QueuePair.Shape shape;
    private final RemoteAccess access;
    private final Supplier<Set<Feature>> features;
    private final CmListener listener;
    private final Address address;
    private boolean closed;

    /**
     * Starts to listen at an address of the device, and at a free port if the address names none.
     *
     * @param features gives the features that the endpoint has at the moment
     */
    public RxmConnector(
            ConnectionManager manager,
            Address source,
            QueuePair.Shape shape,
            RemoteAccess access,
            Supplier<Set<Feature>> features,
            Consumer<CmRequest> requests) {
        this.manager = manager;
        this.shape = shape;
        this.access = access;
        this.features = features;
        listener = manager.listen(source, requests);
        address = Secrets.forEndpoint(source, listener.address());
    }

    /** Returns the address that the endpoint gives out. */
    public Address address() {
        return address;
    }

    /** Stops listening, which is the first step of the endpoint's close. */
    @Override
    public void close() {
        closed = true;
        listener.close();
    }

    boolean isClosed() {
        return closed;
    }

    Connection dial(Address from, Address to, Connection.Listener link) {
        return manager.dial(from, to, shape, access, link);
    }

    Connection answer(CmRequest request, Connection.Listener link) {
        return manager.answer(request, shape, access, link);
    }

    HostProbe probeHost(Address host) {
        return manager.probeHost(address, host);
    }

    /** Returns what a link with this token says of the endpoint now. */
    Handshake handshake(long token) {
        return new Handshake(token, SocketAddresses.port(address), shape.receiveDepth(), features.get());
    }
}
