package org.fabric.prov.shm;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ObjLongConsumer;
import org.fabric.api.Address;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.Transport;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.libc.ProcessMemory;
import org.fabric.util.libc.UnixSockets;

/**
 * shm's part of one endpoint, its own or another provider's: a listener, and a link to each peer that it talks with.
 */
final class ShmTransport implements Transport {
    /** How soon to try again where the kernel gives no sign that a shortage has ended. */
    private static final long RETRY_NANOS = 10_000_000;

    final TransportHost host;
    final NameDirectory names;
    final boolean directCopy;
    final long handoverNanos;

    /** Whether it works for another provider, whose own path can take its traffic over. */
    final boolean isPeer;

    final UnixSockets sockets = new UnixSockets();
    final ProcessMemory processMemory = new ProcessMemory();
    final Statistics statistics = new Statistics();
    final ActiveChannels activeChannels = new ActiveChannels();
    final Listener listener;

    private final Address address;
    private final Map<Source, Link> links = new LinkedHashMap<>();
    private boolean retryDue;
    private long retryAtNanos;

    ShmTransport(TransportHost host, NameDirectory names, Address address, ShmSettings settings, boolean isPeer) {
        this.isPeer = isPeer;
        this.host = host;
        this.names = names;
        this.address = address;
        directCopy = settings.directCopy();
        handoverNanos = settings.handoverNanos();
        listener = new Listener(this, names.claim(address));
    }

    @Override
    public Address address() {
        return address;
    }

    @Override
    public boolean reaches(Address other) {
        return names.isListening(other);
    }

    @Override
    public Link route(Source source) {
        return links.computeIfAbsent(source, key -> new Link(this, key));
    }

    @Override
    public int progress() {
        return activeChannels.poll();
    }

    @Override
    public int lookAgain() {
        return activeChannels.pollAgain();
    }

    @Override
    public long prepareToSleep() {
        if (activeChannels.parkAll() > 0) {
            return 0;
        }
        return retryDue ? Math.max(0, retryAtNanos - System.nanoTime()) : FOREVER;
    }

    @Override
    public int tick(long nanoTime) {
        int work = activeChannels.sweep(nanoTime);
        listener.announce(host.overdraft() > 0);
        if (retryDue && nanoTime - retryAtNanos >= 0) {
            retryDue = false;
            listener.retry();
            host.eased();
            work++;
        }
        return work;
    }

    @Override
    public boolean isFlushed() {
        return links.values().stream().allMatch(Link::isFlushed);
    }

    @Override
    public long drained() {
        return links.values().stream()
                .flatMap(Link::channels)
                .mapToLong(Channel::drained)
                .sum();
    }

    @Override
    public void statistics(ObjLongConsumer<String> sink) {
        Statistics total = statistics.copy();
        links.values().stream().flatMap(Link::channels).forEach(channel -> channel.addTo(total));
        total.report(sink);
        sink.accept("shm.channels.active", activeChannels.size());
    }

    @Override
    public void handOver() {
        host.engine().checkDescriptors();
        // Whoever comes from now on is refused before it can take a message for sent.
        listener.stopAccepting();
        List.copyOf(links.values()).forEach(Link::handOver);
    }

    @Override
    public void close(Failure why) {
        // Peers must see this endpoint end before a successor can take its name.
        List.copyOf(links.values()).forEach(link -> link.shutDown(why));
        listener.close();
    }

    /** Returns the link that takes the channel of a hello. */
    Link linkFor(Hello hello) {
        Link link = route(host.source(hello.sender(), hello.incarnation()));
        if (!link.hasInbound()) {
            return link;
        }
        // It connects again only after it has given up the link, which this side has not noticed yet.
        link.end(Failure.peerGone(hello.sender(), "has dropped its connection"));
        return route(host.source(hello.sender(), hello.incarnation()));
    }

    void forget(Link link) {
        links.remove(link.source);
    }

    void retrySoon() {
        if (!retryDue) {
            retryDue = true;
            retryAtNanos = System.nanoTime() + RETRY_NANOS;
            host.engine().wakeWaiters();
        }
    }
}
