package org.fabric.prov.verbs.connect;

import org.fabric.api.Address;
import org.fabric.api.FabricException;
import org.fabric.prov.verbs.device.CmEvent;
import org.fabric.prov.verbs.device.CmId;
import org.fabric.util.inet.SocketAddresses;

/**
 * Asks whether a host is alive, before there is a connection to it. The probe is a connection request to port 0, at
 * which nobody can listen, so the host's kernel rejects it whatever its processes are doing.
 */
public final class HostProbe implements AutoCloseable {
    /** No reliable queue pair has this number, so the host takes no connection of ours for a stale one. */
    private static final int NO_QUEUE_PAIR = 0;

    private final CmId id;
    private final int timeoutMillis;
    private boolean answered;

    /** Takes the id over. */
    HostProbe(CmId id, Address host, int timeoutMillis) {
        this.id = id;
        this.timeoutMillis = timeoutMillis;
        id.onEvent(this::handle);
        attempt(() -> id.resolveAddress(SocketAddresses.withPort(host, 0), timeoutMillis));
    }

    public boolean isAnswered() {
        return answered;
    }

    @Override
    public void close() {
        id.close();
    }

    private void handle(CmEvent event) {
        switch (event.kind()) {
            case ADDRESS_RESOLVED -> attempt(() -> id.resolveRoute(timeoutMillis));
            case ROUTE_RESOLVED -> attempt(() -> id.connect(NO_QUEUE_PAIR, 0, 0, PrivateData.frame(new byte[0])));
            default -> {
                answered = event.kind() == CmEvent.Kind.REJECTED;
                close();
            }
        }
    }

    private void attempt(Runnable step) {
        try {
            step.run();
        } catch (FabricException unreachable) {
            close();
        }
    }
}
