package org.fabric.prov.verbs.rxm.queue;

import org.fabric.prov.verbs.connect.Connection;
import org.fabric.util.endpoint.Failure;

/** RDMA with libfabric, which knows only the connection's own queue pair. Whatever stops that pair ends the link. */
final class SharedRdmaPath implements RdmaPath {
    private final LinkHandle link;
    private final Connection connection;
    private final SendQueue queue;

    SharedRdmaPath(LinkHandle link, Connection connection, SendQueue queue) {
        this.link = link;
        this.connection = connection;
        this.queue = queue;
    }

    @Override
    public SendQueue sendQueue() {
        return queue;
    }

    @Override
    public boolean isGivenUp() {
        return false;
    }

    @Override
    public boolean canRead() {
        return connection.path().canRead();
    }

    @Override
    public boolean holdsRequestsBack() {
        return false;
    }

    /** An announcement follows its bindings on the same queue, and so cannot overtake them. Marks are not needed. */
    @Override
    public boolean confirmBindings() {
        return true;
    }

    @Override
    public long mark() {
        return 0;
    }

    @Override
    public boolean isStale(long mark) {
        return false;
    }

    @Override
    public boolean isBound(long mark) {
        return true;
    }

    @Override
    public void stop(Failure why) {
        link.cutForTransfer(why);
        // Some drivers copy a short read's bytes only when its completion is polled.
        connection.pair().stopAndDrain();
    }

    @Override
    public long packetsSent() {
        return connection.pair().packetsSent();
    }
}
