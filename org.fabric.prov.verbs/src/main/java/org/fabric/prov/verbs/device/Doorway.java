package org.fabric.prov.verbs.device;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.fabric.api.Address;
import org.fabric.util.endpoint.Acceptor;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Listens for connections at one port, on one address or several. */
public final class Doorway implements Acceptor {
    private static final Logger LOG = LoggerFactory.getLogger(Doorway.class);
    private static final int BACKLOG = 1024;

    private final List<CmId> ids = new ArrayList<>();
    private final Consumer<? super Request> requests;
    private final Address address;

    /** Creates one that gives out this address, and does not listen yet. */
    Doorway(Address address, Consumer<? super Request> requests) {
        this.address = address;
        this.requests = requests;
    }

    /** Takes over a bound id, even if this throws. */
    void listenOn(CmId id) {
        ids.add(id);
        Address local = id.local();
        id.handler = event -> {
            if (event.kind == Cma.RDMA_CM_EVENT_CONNECT_REQUEST) {
                admit(id.caller(event), local, event.frame);
            }
        };
        id.listen(BACKLOG);
    }

    @Override
    public Address address() {
        return address;
    }

    /** Stops listening. The requests that it has reported stay valid. */
    @Override
    public void close() {
        ids.forEach(CmId::close);
    }

    private void admit(CmId caller, Address local, byte[] frame) {
        byte[] data = PrivateData.unframe(frame);
        if (data == null) {
            LOG.debug("{} rejects {}, whose private data is malformed", address, caller.remote());
            caller.reject(PrivateData.frame(new byte[0]));
        } else {
            requests.accept(new Request(caller, local, data));
        }
    }
}
