package org.fabric.shell.pingpong;

import static java.util.Objects.requireNonNull;

import org.fabric.api.Address;
import org.fabric.api.Buffers;
import org.fabric.api.CompletionQueue;
import org.fabric.api.Endpoint;
import org.fabric.api.Info;
import org.fabric.api.Peer;
import org.fabric.shell.pair.ControlChannel;
import org.fabric.shell.pair.Station;
import org.jspecify.annotations.Nullable;

/** A link between unconnected endpoints, each of which inserts the other's name. */
abstract class UnconnectedLink<E extends Endpoint> implements Link {
    final E endpoint;
    private final Station<E> station;
    private @Nullable Peer peer;

    UnconnectedLink(Station<E> station) {
        this.station = station;
        endpoint = station.endpoint();
    }

    final Peer peer() {
        return requireNonNull(peer);
    }

    @Override
    public void meetClient(ControlChannel control) throws InterruptedException {
        control.sendName(endpoint.address());
        peer = station.peers().insert(control.receiveName());
    }

    @Override
    public void meetServer(ControlChannel control, Address server) {
        peer = station.peers().insert(server);
        control.sendName(endpoint.address());
    }

    @Override
    public Info info() {
        return endpoint.info();
    }

    @Override
    public Buffers buffers() {
        return station.buffers();
    }

    @Override
    public CompletionQueue queue() {
        return station.queue();
    }

    @Override
    public void close() {
        station.close();
    }
}
