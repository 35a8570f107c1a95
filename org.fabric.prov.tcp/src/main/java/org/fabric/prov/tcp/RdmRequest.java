package org.fabric.prov.tcp;

import org.fabric.api.Address;
import org.fabric.prov.tcp.connect.IncomingRequest;
import org.fabric.prov.tcp.wire.RdmConnectData;
import org.fabric.util.inet.SocketAddresses;
import org.fabric.util.mesh.ConnectRequest;
import org.fabric.util.mesh.Credentials;
import org.fabric.util.mesh.Rejection;
import org.jspecify.annotations.Nullable;

/** An unconnected endpoint's request for a connection, as the mesh sees it. */
final class RdmRequest implements ConnectRequest<RdmLink> {
    private final IncomingRequest request;
    private final RdmConnectData data;
    private final Address from;
    private final Address to;

    RdmRequest(IncomingRequest request) {
        this.request = request;
        data = new RdmConnectData(request.handshake());
        from = SocketAddresses.withPort(request.from(), data.port());
        to = request.localAddress();
    }

    @Override
    public Address from() {
        return from;
    }

    @Override
    public Address to() {
        return to;
    }

    @Override
    public long token() {
        return data.token();
    }

    @Override
    public @Nullable Credentials credentials() {
        return data.credentials();
    }

    @Override
    public boolean hasLeft() {
        return request.hasLeft();
    }

    @Override
    public void accept(RdmLink link) {
        link.accept(request, data);
    }

    @Override
    public void reject(Rejection why) {
        request.reject(data.rejection(why));
    }
}
