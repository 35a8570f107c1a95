package org.fabric.prov.verbs.connect;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.fabric.api.Address;
import org.fabric.prov.verbs.device.CmId;
import org.fabric.util.endpoint.Acceptor;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Listens for connection requests at one port, on one address or several. */
public final class CmListener implements Acceptor {
    private static final Logger LOG = LoggerFactory.getLogger(CmListener.class);
    private static final int BACKLOG = 1024;

    private final List<CmId> ids = new ArrayList<>();
    private final Consumer<? super CmRequest> requests;
    private final Address address;

    /** Creates a listener that gives out this address, and does not listen yet. */
    CmListener(Address address, Consumer<? super CmRequest> requests) {
        this.address = address;
        this.requests = requests;
    }

    /** Takes over a bound id, even if this throws. */
    void listenOn(CmId id) {
        ids.add(id);
        Address local = id.local();
        id.listen(BACKLOG, (caller, frame) -> requested(caller, local, frame));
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

    private void requested(CmId caller, Address local, byte[] frame) {
        byte[] data = PrivateData.unframe(frame);
        if (data == null) {
            LOG.debug("{} rejects {}, whose private data is malformed", address, caller.remote());
            caller.reject(PrivateData.frame(new byte[0]));
        } else {
            requests.accept(new CmRequest(caller, local, data));
        }
    }
}
