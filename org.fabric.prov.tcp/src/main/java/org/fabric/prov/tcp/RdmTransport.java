package org.fabric.prov.tcp;

import java.util.function.ObjLongConsumer;
import org.fabric.api.Address;
import org.fabric.api.EndpointType;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Route;
import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.Transport;
import org.fabric.util.inet.Interface;
import org.fabric.util.inet.Secrets;
import org.fabric.util.mesh.Mesh;

/** An unconnected endpoint: a listener, and a connection to each peer that it has talked with. */
final class RdmTransport implements Transport {
    private final Hub hub;
    private final Interface on;
    private final Listener listener;
    private final Mesh<PeerLink> mesh;
    private final Address address;

    /** Takes over a socket that listens. */
    RdmTransport(Hub hub, Interface on, int socket) {
        this.hub = hub;
        this.on = on;
        mesh = new Mesh<>(hub.host, this::newLink);
        listener = new Listener(
                hub.host.engine(),
                socket,
                on.address(),
                EndpointType.RDM,
                this::answer,
                trouble -> hub.host.fault(null, trouble),
                mesh::yieldAttempt);
        address = Secrets.forEndpoint(hub.host.info().source().orElse(on.address()), listener.address());
    }

    @Override
    public Address address() {
        return address;
    }

    @Override
    public boolean reaches(Address address) {
        return false;
    }

    @Override
    public Route route(Source source) {
        return mesh.link(source);
    }

    /** The domain's poller moves the bytes, so an idle endpoint costs a poll nothing. */
    @Override
    public int progress() {
        return 0;
    }

    @Override
    public long prepareToSleep() {
        return Math.min(mesh.prepareToSleep(), listener.prepareToSleep());
    }

    @Override
    public int tick(long nanoTime) {
        return mesh.tick(nanoTime) + listener.tick(nanoTime);
    }

    @Override
    public boolean isFlushed() {
        return mesh.links().stream().allMatch(PeerLink::isFlushed);
    }

    @Override
    public long drained() {
        return mesh.links().stream().mapToLong(PeerLink::drained).sum();
    }

    @Override
    public void statistics(ObjLongConsumer<String> sink) {
        hub.statistics(sink);
        listener.statistics(sink);
        sink.accept("tcp.requests.waiting", mesh.waitingRequests());
    }

    @Override
    public void close(Failure why) {
        // First, so that a peer which sees its connection end cannot make another.
        listener.close();
        mesh.close(why);
        hub.logTotals(listener.address());
    }

    private PeerLink newLink(Source source) {
        return new PeerLink(mesh, source, hub, on);
    }

    private void answer(Caller caller) {
        mesh.request(new RdmRequest(caller, new Introduction(caller.request)));
    }
}
