package org.fabric.util.mesh;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.function.ObjLongConsumer;
import org.fabric.api.Address;
import org.fabric.api.AddressVector;
import org.fabric.api.Buffer;
import org.fabric.api.CompletionQueue;
import org.fabric.api.Domain;
import org.fabric.api.EndpointOptions;
import org.fabric.api.ErrorCode;
import org.fabric.api.Info;
import org.fabric.api.Peer;
import org.fabric.api.RdmEndpoint;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Route;
import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.Transport;
import org.fabric.util.endpoint.TransportHost;

/** An endpoint of a {@link FakeNetwork}, and its transport. A message is only a tag. */
final class FakeEndpoint implements Transport {
    final FakeNetwork network;
    /** The tags of the messages that have arrived. */
    final List<Long> received = new ArrayList<>();

    Mesh<FakeLink> mesh;
    TransportHost host;
    /** Whether a firewall drops the requests to it. */
    boolean firewalled;
    /** Whether it cannot dial, for want of a descriptor. */
    boolean starved;

    int dials;
    int faults;

    private final Address address;
    /** What has reached its host while its process was paused, or null while it runs. */
    private List<Runnable> unread;

    private AddressVector peers;
    private CompletionQueue queue;
    private RdmEndpoint endpoint;
    private Buffer buffer;

    /** The outcome of one send. */
    static final class Send {
        boolean ended;
        ErrorCode error;
        String message;
    }

    FakeEndpoint(FakeNetwork network, Address address) {
        this.network = network;
        this.address = address;
    }

    void open(Domain domain, Info info) {
        peers = domain.openAddressVector();
        queue = domain.openCompletionQueue(1 << 16);
        endpoint = domain.openRdmEndpoint(info, peers, queue, EndpointOptions.defaults());
        buffer = domain.buffers().wrap(new byte[1]);
    }

    Transport attach(TransportHost attached) {
        host = attached;
        mesh = new Mesh<>(host, source -> new FakeLink(this, source));
        return this;
    }

    Peer insert(Address other) {
        return peers.insert(other);
    }

    Send send(Peer peer, long tag) {
        Send send = new Send();
        assertThat(endpoint.sendTagged(peer, tag, buffer, 0, 0, send)).isTrue();
        return send;
    }

    Send send(Address to, long tag) {
        return send(insert(to), tag);
    }

    /** Runs what has reached its host, or keeps that until it resumes. */
    void arrive(Runnable event) {
        if (unread == null) {
            event.run();
        } else {
            unread.add(event);
        }
    }

    void pause() {
        unread = new ArrayList<>();
    }

    void resume() {
        unread.forEach(network::later);
        unread = null;
    }

    void closeEndpoint() {
        endpoint.close();
    }

    void poll() {
        queue.poll(
                completion -> {
                    if (completion.context() instanceof Send send) {
                        assertThat(send.ended)
                                .as("a send that has ended before")
                                .isFalse();
                        send.ended = true;
                        send.error = completion.error();
                        send.message = completion.errorMessage();
                    } else {
                        faults++;
                    }
                },
                Integer.MAX_VALUE);
    }

    @Override
    public Address address() {
        return address;
    }

    @Override
    public boolean reaches(Address other) {
        return false;
    }

    @Override
    public Route route(Source source) {
        return mesh.link(source);
    }

    @Override
    public boolean isFlushed() {
        return true;
    }

    @Override
    public void statistics(ObjLongConsumer<String> sink) {
        sink.accept("fake.dials", dials);
    }

    @Override
    public void close(Failure why) {
        network.listeners.remove(address.withoutSecret(), this);
        mesh.close(why);
    }

    @Override
    public int progress() {
        return 0;
    }

    @Override
    public long prepareToSleep() {
        return unread == null ? mesh.prepareToSleep() : FOREVER;
    }

    @Override
    public int tick(long nanoTime) {
        return unread == null ? mesh.tick(nanoTime) : 0;
    }
}
