package org.fabric.prov.tcp;

import org.fabric.api.Address;
import org.fabric.util.inet.SocketAddresses;
import org.fabric.util.mesh.ConnectRequest;
import org.fabric.util.mesh.Credentials;
import org.fabric.util.mesh.Rejection;
import org.jspecify.annotations.Nullable;

/** An unconnected endpoint's request for a connection, as the mesh sees it. */
final class RdmRequest implements ConnectRequest<PeerLink> {
    private final Caller caller;
    private final Introduction introduction;
    private final Address from;
    private final Address to;

    RdmRequest(Caller caller, Introduction introduction) {
        this.caller = caller;
        this.introduction = introduction;
        from = SocketAddresses.withPort(caller.from(), introduction.port());
        to = caller.localAddress();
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
        return introduction.token();
    }

    @Override
    public @Nullable Credentials credentials() {
        return introduction.credentials;
    }

    @Override
    public boolean hasLeft() {
        return caller.hasLeft();
    }

    @Override
    public void accept(PeerLink link) {
        link.accept(caller, introduction);
    }

    @Override
    public void reject(Rejection why) {
        caller.reject(introduction.rejection(why));
    }
}
