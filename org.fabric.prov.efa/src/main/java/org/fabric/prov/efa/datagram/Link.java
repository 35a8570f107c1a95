package org.fabric.prov.efa.datagram;

import org.fabric.prov.efa.device.Destination;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.Route;
import org.fabric.util.endpoint.Source;
import org.fabric.util.memory.HostBuffer;

/** The route to one peer. It keeps its address handle until the peer is removed and its last datagram has left. */
final class Link implements Route {
    final Destination destination;
    final Source source;

    private final Sender sender;
    private int holders = 1;

    Link(Destination destination, Source source, Sender sender) {
        this.destination = destination;
        this.source = source;
        this.sender = sender;
    }

    @Override
    public boolean connect() {
        return true;
    }

    @Override
    public boolean inject(
            boolean tagged, long tag, boolean hasData, long data, HostBuffer buffer, long offset, int length) {
        return sender.inject(this, buffer, offset, length);
    }

    @Override
    public boolean post(Operation operation) {
        return sender.post(this, operation);
    }

    Link retain() {
        holders++;
        return this;
    }

    void release() {
        if (--holders == 0) {
            destination.close();
        }
    }
}
