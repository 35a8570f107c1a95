package org.fabric.prov.verbs.device;

import org.fabric.api.Address;
import org.fabric.api.FabricException;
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
        id.handler = this::handle;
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
        switch (event.kind) {
            case Cma.RDMA_CM_EVENT_ADDR_RESOLVED -> attempt(() -> id.resolveRoute(timeoutMillis));
            case Cma.RDMA_CM_EVENT_ROUTE_RESOLVED ->
                attempt(() -> id.connect(NO_QUEUE_PAIR, 0, 0, PrivateData.frame(new byte[0])));
            default -> {
                answered = event.kind == Cma.RDMA_CM_EVENT_REJECTED;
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
