package org.fabric.prov.verbs.datagram;

import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.Route;
import org.fabric.util.endpoint.Source;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.verbs.AddressHandle;

/** The route to one peer. Its address handle lives until the peer is removed and the last datagram to it has left. */
final class Destination implements Route {
    final Source source;
    final AddressHandle handle;
    final int queuePair;

    private final Outbox outbox;
    private int users = 1;

    Destination(Source source, AddressHandle handle, int queuePair, Outbox outbox) {
        this.source = source;
        this.handle = handle;
        this.queuePair = queuePair;
        this.outbox = outbox;
    }

    @Override
    public boolean connect() {
        return true;
    }

    @Override
    public boolean inject(
            boolean tagged, long tag, boolean hasData, long data, HostBuffer buffer, long offset, int length) {
        return outbox.inject(this, buffer, offset, length);
    }

    @Override
    public boolean post(Operation operation) {
        return outbox.post(this, operation);
    }

    void retain() {
        users++;
    }

    void release() {
        if (--users == 0) {
            handle.close();
        }
    }
}
