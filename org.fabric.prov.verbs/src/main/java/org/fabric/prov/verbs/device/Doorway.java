package org.fabric.prov.verbs.device;

import java.util.function.Consumer;
import org.fabric.api.Address;
import org.fabric.util.endpoint.Acceptor;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Listens for connections at one address. */
public final class Doorway implements Acceptor {
    private static final Logger LOG = LoggerFactory.getLogger(Doorway.class);
    private static final int BACKLOG = 1024;

    private final CmId id;
    private final Address address;

    Doorway(CmId id, Consumer<? super Request> requests) {
        this.id = id;
        address = id.local();
        id.handler = event -> {
            if (event.kind == Cma.RDMA_CM_EVENT_CONNECT_REQUEST) {
                admit(id.caller(event), event.frame, requests);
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
        id.close();
    }

    private void admit(CmId caller, byte[] frame, Consumer<? super Request> requests) {
        byte[] data = PrivateData.unframe(frame);
        if (data == null) {
            LOG.debug("{} rejects {}, whose private data is malformed", address, caller.remote());
            caller.reject(PrivateData.frame(new byte[0]));
        } else {
            requests.accept(new Request(caller, data));
        }
    }
}
